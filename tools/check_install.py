"""Installs the package in a clean venv, as a stranger would, and uses it from another folder."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXTRAS = ("onnx", "train", "views", "web")
CORE_USE = """
import importlib.util, pathlib, gymnasium, knucklebones_env as kb
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test
from knucklebones_env.benchmark.baselines import STUDY, shipped_baselines
shipped = {f.method: len(f.runs()) for f in shipped_baselines()}
assert shipped == {name: 7 * row.seeds for name, row in STUDY.items()}
assert not importlib.util.find_spec("torch") and not importlib.util.find_spec("training")
assert pathlib.Path(kb.__file__).with_name("py.typed").exists()
api_test(kb.env(open_hand=True, betting=True), num_cycles=100)
check_env(gymnasium.make("Knucklebones-v0", opponent="champion").unwrapped, skip_render_check=True)
env = gymnasium.make_vec("KnucklebonesLines-v0", 64, opponent="lines")
assert env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))[0].shape == (64, 115)
"""
EXTRA_USE = """
import http.client, subprocess, sys
from sb3_contrib import MaskablePPO
from knucklebones_training import export_policy, make_vec_env
export_policy(MaskablePPO("MlpPolicy", make_vec_env(4), n_steps=16).learn(64), "sb3.safetensors")
serve = [sys.executable, "-m", "knucklebones_env", "serve", "--port", "0"]
with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
    try:
        browser = http.client.HTTPConnection(server.stdout.readline().split("/")[2], timeout=120)
        browser.request("GET", "/")
        assert b"Knucklebones" in browser.getresponse().read()
    finally:
        server.kill()
"""


def lowest_versions() -> list[str]:
    """Each requirement of the core and of EXTRAS, pinned to its lower bound."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for extra in EXTRAS for each in project["optional-dependencies"][extra]]
    bounds = (re.match(r"([\w-]+)>=([\d.]+)", each) for each in project["dependencies"] + extras)
    return [f"{bound[1]}=={bound[2]}" for bound in bounds if bound]


def require(condition: bool, what: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {what}")
    print(f"ok: {what}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", choices=["wheel", "sdist", "git"], default="wheel")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument(
        "--lowest", action="store_true", help="use the lowest versions allowed, but for torch"
    )
    parser.add_argument(
        "--lowest-torch", action="store_true", help="and of torch, which on Linux takes 5 GB"
    )
    parser.add_argument("--core-only", action="store_true", help="leave out the train extra")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "a földer")
        folder.mkdir()
        venv, settings = Path(scratch, "venv"), os.environ | {"KNUCKLEBONES_HOME": str(folder)}
        settings.pop("PYTHONPATH", None)

        def run(*command: object, code: int = 0, text: str = "") -> str:
            words = list(map(str, command))
            done = subprocess.run(
                words, cwd=folder, env=settings, input=text, capture_output=True, text=True
            )
            if done.returncode != code:
                sys.exit(f"FAILED: {words}\n{done.stdout}{done.stderr}")
            return done.stderr if code else done.stdout

        if given.source == "git":
            url = f"git+{ROOT.as_uri()}"
        else:
            run(
                sys.executable,
                "-m",
                "build",
                f"--{given.source}",
                "-o",
                Path(scratch, "dist"),
                ROOT,
            )
            url = next(Path(scratch, "dist").iterdir()).as_uri()
        run(given.python, "-m", "venv", venv)
        programs = venv / ("Scripts" if os.name == "nt" else "bin")
        python, command = programs / "python", programs / "knucklebones"
        pins = lowest_versions() if given.lowest or given.lowest_torch else []
        if not given.lowest_torch:
            pins = [pin for pin in pins if not pin.startswith("torch=")]
            pins.append((ROOT / "constraints.txt").read_text())
        Path(scratch, "pins.txt").write_text("\n".join(pins))
        install = [python, "-m", "pip", "install", "--no-compile", "-c", Path(scratch, "pins.txt")]

        def beats_random(agent: str) -> bool:
            card = run(command, "evaluate", agent, "--against", "random", "--games", 1000, "--json")
            return json.loads(card)["results"][0]["low"] > 0.6

        run(*install, f"knucklebones-env @ {url}")
        run(python, "-c", CORE_USE)
        require(beats_random("selfplay"), "the core evaluates a shipped agent, with no torch")
        played = run(command, "play", "--opponent", "ppo", "--seed", 1, text="1\n2\n3\n" * 60)
        require("win" in played, "the core plays a game")
        require("Missing" in run(command, "evaluate", code=2), "a missing argument is named")
        refusal = run(command, "train", "selfplay", "--out", "run", code=2)
        require("[train]" in refusal, "train says how to install its extra")
        if not given.core_only:
            run(*install, f"knucklebones-env[{','.join(EXTRAS)}] @ {url}")
            run(command, "train", "selfplay", "total_steps=5e5", "--out", "run")
            for file in ("agent.safetensors", "agent.onnx"):
                run(command, "export", "run", file)
                require(beats_random(file), f"the main job runs, by way of {file}")
            run(python, "-c", EXTRA_USE)
            run(command, "report", "run", "--games", 100)
            run(command, "sheet")
            run(command, "gif", "greedy", "--against", "random")
            require(len(list(folder.glob("knucklebones.*"))) == 2, "the other extras work")


if __name__ == "__main__":
    main()
