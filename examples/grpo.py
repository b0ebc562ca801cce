"""Trains a language model on the training problems with TRL's GRPO. Needs `pip install trl`.

python examples/grpo.py --steps 3 --out runs/grpo
inspect eval knucklebones_env/moves --model hf/local -M model_path=runs/grpo
"""

import argparse
import os

# First, since it turns off the telemetry that the others read as they are imported.
from knucklebones_env import text

# isort: split
import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

# Transformers would otherwise ask the Hub to convert a model that has no safetensors file.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


def train(
    model: str, out: str, steps: int, group: int, tokens: int, rate: float, seed: int
) -> GRPOTrainer:
    problems = [
        {"prompt": [{"role": "user", "content": each["prompt"]}], "values": each["values"]}
        for each in text.problems(min(steps, 15_000), split="train", seed=seed)
    ]
    config = GRPOConfig(
        output_dir=out,
        max_steps=steps,
        per_device_train_batch_size=group,  # one problem a step
        num_generations=group,
        max_completion_length=tokens,
        learning_rate=rate,
        # TRL would divide each group's rewards by their spread, so that a near tie weighed as much
        # as a blunder. These rewards are on one scale already.
        scale_rewards="none",
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        seed=seed,
    )
    trainer = GRPOTrainer(
        model, reward_funcs=text.reward, args=config, train_dataset=Dataset.from_list(problems)
    )
    trainer.train()
    trainer.save_model(out)
    return trainer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--out", default="runs/grpo")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--group", type=int, default=8, help="Replies to each problem.")
    parser.add_argument("--tokens", type=int, default=64, help="The longest reply.")
    parser.add_argument("--rate", type=float, default=1e-5, help="The learning rate.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--force", action="store_true", help="Replace a model that is in --out.")
    options = vars(parser.parse_args())
    if not options.pop("force") and os.path.exists(options["out"]):
        parser.error(
            f"{options['out']} exists. Choose another --out, or add --force to replace it."
        )
    train(**options)
