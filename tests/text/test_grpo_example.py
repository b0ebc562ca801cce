"""The real GRPOTrainer, on a tiny model that is made here and can only name rows."""

import runpy

import pytest

from knucklebones_env import text
from support import ROOT, python


@pytest.mark.slow
def test_training_by_the_reward_teaches_a_model_to_answer(tmp_path, monkeypatch):
    pytest.importorskip("trl")
    import tokenizers
    import torch
    import transformers

    words = ["<end>", "?", "1", "2", "3"]
    vocabulary = tokenizers.models.WordLevel({word: k for k, word in enumerate(words)}, "?")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(vocabulary),
        eos_token="<end>",
        pad_token="<end>",
        unk_token="?",
        chat_template="{{ messages[0]['content'] }}",
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(words), num_hidden_layers=1, eos_token_id=0, **sizes
    )
    torch.manual_seed(0)
    for part in (tokenizer, transformers.LlamaForCausalLM(config)):
        part.save_pretrained(tmp_path / "tiny")

    seen, reward = [], text.reward

    def watched(completions, completion_ids, values, **columns):
        rewards = reward(completions, values, completion_ids=completion_ids, **columns)
        seen.extend(zip(completion_ids, values, rewards, strict=True))
        return rewards

    monkeypatch.setattr(text, "reward", watched)
    train = runpy.run_path(ROOT / "examples" / "grpo.py")["train"]
    options = {"steps": 20, "group": 16, "tokens": 2, "rate": 0.05, "seed": 0}
    trainer = train(str(tmp_path / "tiny"), str(tmp_path / "out"), **options)
    rewards = [step["reward"] for step in trainer.state.log_history if "reward" in step]
    assert len(rewards) == 20
    assert rewards[0] < -0.3 < sum(rewards[-10:]) / 10 < 0
    assert (tmp_path / "out" / "model.safetensors").exists()
    # Decoding drops the special token "?", so "? 2" looks like a finished answer.
    cut_off = [(values, got) for ids, values, got in seen if ids[0] == 1 and ids[-1] > 1]
    assert cut_off
    assert all(got == -max(filter(None, values), default=0) for values, got in cut_off)


@pytest.mark.parametrize(("given", "read"), [(None, "1"), ("0", "0")])
def test_telemetry_is_off_before_any_library_is_imported(monkeypatch, given, read):
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    if given:
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", given)
    code = (
        "import os, runpy\n"
        f"try: runpy.run_path({str(ROOT / 'examples' / 'grpo.py')!r})\n"
        "except ImportError: print(os.environ['HF_HUB_DISABLE_TELEMETRY'])"
    )
    assert (
        python(code, without=["torch", "datasets", "trl", "huggingface_hub"]).stdout == f"{read}\n"
    )
