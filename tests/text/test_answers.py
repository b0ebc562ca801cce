import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.errors import InputError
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
    "Answer - 2",
    'Answer: "2"',
    "Answer: <2>",
    "Answer: N = 2",
    "Answer: row #2",
    "Answer: two",
    "Answer: the second row",
    "Answer: the middle row",
    "Answer\N{FULLWIDTH COLON}\N{FULLWIDTH DIGIT TWO}",
    "Answer:\N{NO-BREAK SPACE}2<|im_end|>",
    "### Final Answer\n\n2",
    "Final answer:\n**Row 2**",
    "```\nAnswer: 2\n```",
    '```json\n{"reasoning": "Row 1 is full.", "answer": 2}\n```',
    "<answer>2</answer>",
    "<answer>\n2\n</answer>",
    "$\\boxed{2}$",
    "Final Answer: The final answer is $\\boxed{2}$. I hope it is correct.",
    "**Answer:**\n\\[\n\\boxed{\\text{Row 2}}\n\\]",
    "Row 1 gives 8 and row 3 gives 12. The answer is 2.",
    "Row 3 is risky, so the answer is row 2.\nIt doubles my 5.",
    "Row 3 scores 5. Answer: 2",
    "So I think the answer is 2.",
    "Answer: 2 \N{GAME DIE}",
    "Answer: 5 in row 2",
    "Answer: Place the 5 in row 2.",
    "Answer: 2 (row 1 is full)",
    "Answer: Row 2, because row 3 would remove nothing",
    "Answer: 2 \N{EM DASH} it removes two 5s",
    "Answer: 2\n\nRow 3 would be worse, and the opponent's best move is row 1.",
    "Answer: 2\nThis answer is best, since next turn I will play row 3.",
    "Answer: 2\nWait, let me check. Yes, row 2 scores 20.",
    "Answer: 1\n\nWait, row 1 is full.\n\nAnswer: 2",
    "Answer: 3. No, that is wrong. Final answer: 2",
    "Answer: 3\nActually, I'll go with row 2.",
    "Answer: 3\nPlace it in row 2 instead.",
    "Answer: ~~3~~ 2",
    "<think>Answer: 1? Or Answer: 3</think>\nAnswer: 2",
    "Perhaps 3.\nAnswer: 3\n</think>\n\n2",
    "2",
    "Row 2.",
    "Row 3 removes nothing. I choose row 2.",
    "I will place the 5 in row 2.",
    "Row 3 is open.\n\nTherefore, the best move is to place the die in row 2.",
]
NONE = [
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
        ("Answer: Row 2, die 5", 13),
        ("Answer: 5 -> row 2", 13),
        ("Answer: 5 in 2", 13),
        ("Answer: place a five in the second row", 13),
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


def test_a_row_is_enough_for_a_hand_of_one_face():
    state = kb.State.at("1,-,-/-,3,-", hands=[[5, 5], [4]], open_hand=True)
    assert text.parse("Answer: 2", state) == 13


@every_combination
def test_an_echo_of_the_prompt_names_nothing(rules):
    state = kb.State.start(**rules)
    while state.roller is not None:
        state = state.roll(2)
    assert text.parse(text.prompt(state), state) is None


WORDS = "answer Answer: row the 1 2 3 7 \N{ARABIC-INDIC DIGIT TWO} or in wait I choose . , ** \n ("


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split(" "))).map(" ".join))
def test_any_text_is_read_and_a_last_answer_line_settles_it(state, reply):
    assert text.parse(reply, state) in (None, 0, 1, 2)
    assert text.parse(f"{reply}.\n\nAnswer: 3", state) == 2


@pytest.mark.parametrize("piece", ["answer: x ", "so, ", "~~", "<", " ", "1, ", "\\boxed{"])
def test_a_reply_that_repeats_itself_at_length_is_read(state, piece):
    assert text.parse(piece * 5000, state) is None


def test_what_is_no_reply_or_no_state_is_refused(state):
    with pytest.raises(InputError, match="text of a reply"):
        text.parse(2, state)
    with pytest.raises(InputError, match="is not a State"):
        text.parse("Answer: 2", state.observation())
