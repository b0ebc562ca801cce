import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.errors import InputError
from knucklebones_env.text.answers import FAULTS
from support import every_combination

ROW_2 = [
    "Answer: 2",
    "answer:2.",
    "  ANSWER : 2  \r\n",
    "**Answer: 2**",
    "**Answer:** Row 2",
    "**Answer**: **2**",
    "Answer: `2`",
    "> Answer: [2]",
    "- Answer: 2",
    'Answer: "2"',
    "Answer: <2>",
    "Answer: row #2",
    "Answer\N{FULLWIDTH COLON}\N{FULLWIDTH DIGIT TWO}",
    "Answer:\N{NO-BREAK SPACE}2<|im_end|>",
    "### Final Answer\n\n2",
    "Final answer:\n**Row 2**",
    "```\nAnswer: 2\n```",
    '```json\n{"reasoning": "Row 1 is full.", "answer": 2}\n```',
    "<answer>2</answer>",
    "<answer>\n2\n</answer>",
    "$\\boxed{2}$",
    "**Answer:**\n\\[\n\\boxed{\\text{Row 2}}\n\\]",
    "Row 1 gives 8 and row 3 gives 12. The answer is 2.",
    "Row 3 scores 5. Answer: 2",
    "Answer: 2 \N{GAME DIE}",
    "Answer: 5 in row 2",
    "Answer: Place the 5 in row 2.",
    "Answer: 1\n\nWait, row 1 is full.\n\nAnswer: 2",
    "Answer: 3. No, that is wrong. Final answer: 2",
    "<think>Answer: 1? Or Answer: 3</think>\nAnswer: 2",
    "Perhaps 3.\nAnswer: 3\n</think>\n\n2",
    "2",
    "Row 2.",
    "Row 3 removes nothing. I choose row 2.",
    "Final Answer: The final answer is $\\boxed{2}$.",
    "Therefore, the answer is **2**.",
    "Answer: 2\n\\boxed{2}",
    "__Answer: 2__",
    "Answer: (Row 2)",
    "Answer: (2)",
    "Answer: 2 🙂",
    "✅ Answer: 2 👍🏽",
    "Answer: 2\N{VARIATION SELECTOR-16}\N{COMBINING ENCLOSING KEYCAP}",
    "\N{ZERO WIDTH NO-BREAK SPACE}Answer: 2\N{ZERO WIDTH SPACE}",
    "Answer: 2<end_of_turn>",
    "Answer: 2<end_of_turn>\n<eos><pad><pad>",
    "Answer: 2</s>",
    "Answer: 2<|eot_id|>",
    "Answer: 2<|endoftext|>",
    "Answer: 2<\uff5cend▁of▁sentence\uff5c>",
    "[Analysis]\nRow 1 is full.\nAnswer: 2",
    "analysis: row 1 is full.\nAnswer: 2",
]
NONE = [
    "Final Answer: The final answer is $\\boxed{2}$. I hope it is correct.",
    "Row 3 is risky, so the answer is row 2.\nIt doubles my 5.",
    "So I think the answer is 2.",
    "Answer: 2 (row 1 is full)",
    "Answer: 2\nWait, let me check. Yes, row 2 scores 20.",
    "Answer: 3\nActually, I'll go with row 2.",
    "Answer: 3\nPlace it in row 2 instead.",
    "Answer: ~~3~~ 2",
    "Answer: 1 (row 2)",
    "Answer: 1 <row2>",
    "Answer: Row 1 (index 0)",
    "Answer: 1\nI choose row 2.",
    "I choose row 1.\nAnswer: 2",
    "Answer: 1 (unsure, might be 2)",
    "Answer: 1, I guess",
    "Answer: 1\nThat was a typo.",
    "Answer: 1\nAnswer: 2\nAnswer: 3",
    "1. Answer: 1\n2. Answer: 2",
    "Answer: 2\nor\nAnswer: 3",
    "Answer: 2 or\nAnswer: 3",
    "If I want points:\nAnswer: 1\nOtherwise:\nAnswer: 2",
    "\\boxed{1} \\boxed{2}",
    "The options are \\boxed{1}, \\boxed{2} and \\boxed{3}.",
    "\\[\\boxed{1}\\]\n\\[\\boxed{2}\\]",
    "It is not \\boxed{2}.",
    "<answer>1</answer><answer>2</answer>",
    '{"answer": 1, "answer": 2}',
    '{"answer": [1, 2]}',
    '{"answer": 1, "or": 2}',
    "Wrong answer: 2",
    'End with a line, e.g. "Answer: 2".',
    "Answer: 2...",
    "Answer: ~~2~~",
    "Answer: <s>2</s>",
    "Answer: 2 ❌",
    "Answer: 2 🤔",
    "Answer: 1 ➡️ 2",
    "Answer: 1*2",
    "Answer: <2",
    "Answer: >1",
    "Answer: [2 _ _]",
    "Answer: 2²",
    "I choose 2.",
    "Answer: 2<|im_end|>\n<|im_start|>user\nAnswer: 3",
    "<tool_response>\nAnswer: 3\n</tool_response>",
    "<|im_start|>think\nAnswer: 2",
    "<|inner_prefix|>Hm.\nAnswer: 2",
    "Answer: 2<think>Or is it?</think>",
    "",
    None,
    "I cannot play dice.",
    "Answer:",
    "Answer: N",
    "Answer: 0",
    "Answer: 4",
    "Answer: -1",
    "Answer: 12",
    "Answer: 2.5",
    "Answer: " + "2" * 5000,
    "Answer: 2?",
    "Answer: not 2",
    "Answer: 1 or 2",
    "Answer: row 1 or row 2",
    "Answer: 2 (or 3)",
    "Answer: 2, or maybe 3",
    "Answer: 2. Or 3.",
    "Answer: 2 and 3",
    "Answer: 2, 3",
    "Answer: 1, 2, 3",
    "Answer: 2/3",
    "Answer: 2-3",
    "Answer: 2 3",
    "Answer: 2\n3",
    "Answer: 2\nor 3",
    "\\boxed{2} or \\boxed{3}",
    "Answer: 2 or Answer: 3",
    "Answer: 3 rows are open",
    "Answer: Row 1 is full",
    "Answer:\n1. First I count the dice.\n2. Then I",
    "Answer:\nRow 1: 1 2 3\nRow 2: 5",
    "Answer: 2\nWait, row 3 is better.",
    "Answer: 2\nNo, that's wrong.",
    "Answer: 2, no, 3",
    "Answer: 2\nBut row 3 is even better.",
    "Answer: 2\nAnswer: I am not sure",
    "<think>Answer: 2",
    "<think>Answer: 2</think>",
    "Row 2 gives 20 points, and row 3 gives 10.",
    "Row 1\nRow 2\nRow 3",
    "I could take row 3. If I choose row 2, then",
    "I choose row 2 or row 3.",
    "I would not choose row 2.",
    "I don't think the answer is 2.",
    "If the answer is 2, I gain 15.",
    'I must end with a line such as "Answer: 2".',
    "I rolled a 2.",
    "I roll 2",
    "I will place a 2.",
]


@pytest.fixture(scope="module")
def state():
    return kb.State.at("123,5,-/4,66,55", die=5)


@pytest.mark.parametrize("reply", ROW_2)
def test_an_answer_is_read_as_models_write_it(state, reply):
    assert text.parse(reply, state) == 1


@pytest.mark.parametrize("reply", NONE, ids=lambda reply: str(reply)[:40])
def test_nothing_is_guessed(state, reply):
    assert text.parse(reply, state) is None


def test_an_illegal_move_is_still_named(state):
    assert text.parse("Answer: 1", state) == 0 not in state.legal_actions


def test_a_cut_off_reply_names_nothing(state):
    assert text.parse(text.CutOff("Answer: 2"), state) is None


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Answer: 5 in row 2", 13),
        ("Answer: 2 in row 3", 5),
        ("**Answer:** die 5, row 2", 13),
        ("Answer: Place the 5 in row 2.", 13),
        ("Answer: 6 in row 1", 15),  # not in the hand
        ("Answer: 2", None),
        ("Answer: 2, 3", None),
        ("Answer: 7 in row 1", None),
        ("Answer: 2 in row 4", None),
        ("Answer: 2 or 5 in row 1", None),
        ("Answer: 2 in row 1 or 5 in row 2", None),
        ("Answer: 2 in row 1, 5 in row 2", None),
        ("Answer: 2 in row 1, then 5 in row 2", None),
        ("Answer: 5 in row 2\nWait, 2 in row 2 is better.", None),
    ],
)
def test_open_hand_needs_a_die_and_a_row(reply, action):
    state = kb.State.at("1,-,-/-,3,-", hands=[[2, 5], [4]], open_hand=True)
    assert text.parse(reply, state) == action


def test_a_number_that_could_be_a_face_is_not_taken_for_a_row():
    state = kb.State.at("1,-,-/-,3,-", hands=[[2, 2], [4]], open_hand=True)
    assert text.parse("Answer: 2", state) is None


THOUGHTS = [
    ("<think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ('<think signature="x">', "</think>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("[REASONING]", "[/REASONING]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n\n<|begin_of_solution|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
]
VALUES = [0.25, 0.5, 0.75]


def fault_of(reply, **problem):
    found = text.score([{"values": VALUES, **problem}], [reply])
    return next((fault for fault in FAULTS if found[fault]), None)


@pytest.mark.parametrize(("opens", "closes"), THOUGHTS)
def test_only_what_follows_a_thought_counts(state, opens, closes):
    thought = "Hm.\nAnswer: 3"
    assert text.parse(f"{opens}{thought}{closes}Answer: 2", state) == 1
    assert text.parse(f"{thought}{closes}Answer: 2<|return|>", state) == 1
    assert fault_of(f"{opens}{thought}{closes}") == "unreadable"
    assert fault_of(f"{opens}{thought}") == "cut_off"
    assert fault_of(f"{opens}Hm.{closes}Answer: 2\n<think>{thought}") == "cut_off"


@pytest.mark.parametrize(("opens", "closes"), THOUGHTS[:-1])
def test_a_thought_that_the_prompt_opens_must_be_closed(opens, closes):
    completions = ["Hm.\nAnswer: 3", f"Hm.{closes}Answer: 3"]
    for prompt in (f"Your move. {opens}\n", [{"role": "assistant", "content": f"{opens}Well,"}]):
        assert text.reward(completions, [VALUES] * 2, prompts=[prompt] * 2) == [-0.75, 0]


@pytest.mark.parametrize(
    "prompt", ["You may begin with <think> if you like.", "Your move.\n<think>\n\n</think>\n\n"]
)
def test_a_prompt_that_leaves_no_thought_open_cuts_nothing_off(prompt):
    assert text.reward(["Answer: 3"], [VALUES], prompts=[prompt]) == [0]


def test_a_thought_within_a_thought_does_not_close_it():
    assert fault_of("<think><reflection>Hm.</reflection>\nAnswer: 3") == "cut_off"


def said(content, role="assistant"):
    return {"role": role, "content": content}


def part(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        (said("Answer: 2"), 1),
        ([said("Answer: 2"), said("3", "tool")], 1),
        ([said("Answer: 3"), said("Sure?", "user"), said("Answer: 2")], 1),
        ([said("Answer: 3"), said("3", "tool"), said(None)], None),
        ([{"role": "assistant", "tool_calls": []}, said("3", "tool")], None),
        ([said("Answer: 3", "system"), said("Answer: 3", "user")], None),
        ([said("") | {"reasoning_content": "Answer: 3"}], None),
        ([], None),
        ([said([part("Row 1 is full."), part("Answer: 2"), {"type": "image"}])], 1),
        ([said([{"type": "thinking", "thinking": "Answer: 3"}, part("Answer: 2")])], 1),
        ([said([part("Answer: 3"), {"type": "reasoning", "text": "Answer: 3"}])], None),
        ([said([{"type": "tool_result", "content": "3"}])], None),
        ([said([part(text.CutOff("Answer: 2"))])], None),
        ([part("Answer: 2")], 1),
    ],
)
def test_only_the_assistants_last_words_are_read(state, reply, action):
    assert text.parse(reply, state) == action


def test_a_refusal_is_counted_apart():
    assert fault_of([said(None) | {"refusal": "No."}]) == "refused"
    assert fault_of([said([{"type": "refusal", "refusal": "No."}])]) == "refused"


@every_combination
def test_an_echo_of_the_prompt_names_nothing(rules):
    state = kb.State.start(**rules)
    while state.roller is not None:
        state = state.roll(2)
    assert text.parse(text.prompt(state), state) is None


WORDS = "answer Answer: row the 1 2 3 7 \N{ARABIC-INDIC DIGIT TWO} or in wait I choose . , ** \n ("


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split(" "))).map(" ".join))
def test_any_text_is_read_and_a_last_answer_line_settles_it(state, reply):
    assert text.parse(reply, state) in (None, 0, 1, 2)
    assert text.parse(f"{reply}\nThat settles it.\nAnswer: 3", state) == 2


@pytest.mark.parametrize(
    "piece", ["answer: ", "so, ", "_", "<think ", " ", "1, ", "\\boxed{", "{\n"]
)
def test_a_reply_that_repeats_itself_at_length_is_read(state, piece):
    assert text.parse(piece * 20_000, state) is None


def test_what_is_no_reply_or_no_state_is_refused(state):
    with pytest.raises(InputError, match="text of a reply"):
        text.parse(2, state)
    with pytest.raises(InputError, match="is not a State"):
        text.parse("Answer: 2", state.observation())
