"""The real GRPOTrainer, on a tiny model that is made here and can only name rows."""

import runpy

import pytest

from support import ROOT


@pytest.mark.slow
def test_training_by_the_reward_teaches_a_model_to_answer(tmp_path):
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
        chat_template="{{ messages[0]['content'] }}",
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(words), num_hidden_layers=1, eos_token_id=0, **sizes
    )
    torch.manual_seed(0)
    for part in (tokenizer, transformers.LlamaForCausalLM(config)):
        part.save_pretrained(tmp_path / "tiny")

    train = runpy.run_path(ROOT / "examples" / "grpo.py")["train"]
    options = {"steps": 20, "group": 16, "tokens": 1, "rate": 0.05, "seed": 0}
    trainer = train(str(tmp_path / "tiny"), str(tmp_path / "out"), **options)
    rewards = [step["reward"] for step in trainer.state.log_history if "reward" in step]
    assert len(rewards) == 20
    assert rewards[0] < -0.3 < sum(rewards[-10:]) / 10 < 0
    assert (tmp_path / "out" / "model.safetensors").exists()
