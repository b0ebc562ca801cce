"""Follows a page of the manual as its reader would, with each command in a small form."""

import io
import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, command_line

# A command that begins with one of these is not run, for this reason.
NOT_RUN = {
    "pip install": "tools/check_install.py installs the package and its extras",
    "make": "a target makes a venv; .ci/run runs most, and a test checks that each exists",
    "tensorboard": "it is TensorBoard's own server; tests/training reads the logs",
    "inspect": "it needs a model; tests/text/test_inspect_tasks.py brings a stand-in",
    "python examples/": "tests/test_examples.py and tests/text run the examples",
    "python benchmarks/": "it is a long measurement",
    "python tools/": "it rewrites the repository's own files",
}
# What is added to each command, in place of what the page gives for the same key or flag.
_TRAINING = ["total_steps=4096", "evaluation.games=8", "evaluation.gap_games=8"]
SMALL_FORM = {
    "benchmark": ["--seeds=1", "--budget=16384", "--tasks=classic-2"],
    "evaluate": ["--games=8"],
    "judge": _TRAINING,
    "record": ["--games=20"],
    "report": ["--games=8"],
    "serve": ["--port=0"],
    "sweep": [*_TRAINING, "evaluation.every=2048"],
    "tournament": ["--games=8"],
    "train": _TRAINING,
}
_PIECES = re.compile(r"(?ms)^```(\w*)\n(.*?)^```|`(knucklebones [^`\n]*)`")
_PROGRAMS = {"knucklebones", *(start.split()[0] for start in NOT_RUN)}


def pieces(page):
    """Each block's language and text, in order. A whole command within a sentence is `sh` too."""
    for language, block, inline in _PIECES.findall(page.read_text("utf-8")):
        if block:
            yield "sh" if language == "bash" else language, block
        elif "--" in inline and not re.search(r"\b[A-Z]+\b|\.\.\.", inline):
            yield "sh", inline


def commands(block):
    """The words of each command. Bash waits for each, so loops and patterns work as for a user."""
    hand_over = "{0}() {{ (IFS=$'\\t'; echo \"{0}\t$*\") >&3; read -r <&4; }}\n"
    script = "exec 3>&1 4<&0 >&2\n" + "".join(map(hand_over.format, _PROGRAMS)) + block
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["bash", "-ec", script], **pipes) as shell:
        for line in shell.stdout:
            yield line.rstrip("\t\n").split("\t")
            print(file=shell.stdin, flush=True)
    assert shell.returncode == 0, block


def small(words):
    """The arguments of a `knucklebones` command, for two faces and very few steps or games."""
    line = re.sub(r"(?<=faces[=\t])[3-5]|(?<=classic-)[3-6]", "2", "\t".join(words))
    if words[0] == "solve" and "faces" not in line:
        line += "\t--faces=2"
    if words[0] == "judge" and "--rules" not in words:
        line += "\t--rules=lines=true"
    for addition in SMALL_FORM.get(words[0], ()):
        key = re.escape(addition.partition("=")[0])
        line = re.sub(rf"\t{key}[=\t][^\t]*", "", line) + f"\t{addition}"
    return line.split("\t")


class Reader:
    """Works in the current folder, and supplies what a page takes as already made."""

    def __init__(self, cli, capsys, monkeypatch):
        self.cli, self.capsys, self.monkeypatch = cli, capsys, monkeypatch
        self.names, self.code, self.text = {"__name__": "manual"}, [], ""
        for folder in ("examples", "configs"):
            shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns(".*"))

    def follow(self, page):
        self.text = page.read_text("utf-8")
        self.code = [text for language, text in pieces(page) if language == "python"]
        for language, text in pieces(page):
            if language == "python":
                self.run_python(text)
            elif language == "sh":
                for words in commands(text):
                    self.run_command(words)
            elif named := re.match(r"# (\S+\.(?:py|yaml))\b", text):
                Path(named[1]).write_text(text, "utf-8")

    def run_python(self, block):
        """A comment after a `print` is a line that it must print."""
        self.capsys.readouterr()
        exec(block, self.names)
        printed = self.capsys.readouterr().out.splitlines()
        for promised in re.findall(r"print\(.*\)  # (.*)", block):
            assert promised in printed

    def run_command(self, words):
        if " ".join(words).startswith(tuple(NOT_RUN)):
            return
        assert words[0] == "knucklebones", f"Run {words} here, or give a reason in NOT_RUN."
        arguments = small(words[1:])
        if "/seed-1" in self.text:  # a later command reads it
            arguments = [word.replace("--seeds=1", "--seeds=2") for word in arguments]
        for before, word in itertools.pairwise(arguments):
            if before not in ("--out", "--save") and not Path(word).exists():
                self.supply(word)
        (self.sweep if arguments[0] == "sweep" else self.knucklebones)(*arguments)

    def sweep(self, command, name, *arguments):
        """With two seeds, and in a process of its own, since Ray changes the one that starts it."""
        pytest.importorskip("ray.tune")
        file = Path(name if name.endswith(".yaml") else f"configs/sweeps/{name}.yaml")
        file.write_text(
            re.sub(r"(?m)^seeds: .*", "seeds: [0, 1]", file.read_text("utf-8")), "utf-8"
        )
        done = subprocess.run(
            command_line(command, file, *arguments), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    def knucklebones(self, *arguments):
        self.monkeypatch.setattr(sys, "stdin", io.StringIO("1\n2\n3\n" * 3))
        done = self.cli(*arguments)
        assert done.code == 0, f"knucklebones {' '.join(arguments)}\n{done.err}"

    def supply(self, word):
        """A trained run, or the reader's own module: from the page, or else from the examples."""
        if word.startswith("runs/"):
            self.run_command(["knucklebones", "train", "mlp", "--out", word])
        elif own := re.fullmatch(r"(my_\w+):(\w+)", word):
            file, definition = Path(f"{own[1]}.py"), re.compile(rf"(?m)^(def|class) {own[2]}\b")
            examples = (each.read_text("utf-8") for each in Path("examples").glob("own_*.py"))
            sources = [*self.code, *examples]
            if not file.exists():
                file.write_text(next(filter(definition.search, sources)), "utf-8")
                sys.modules.pop(own[1], None)  # another page's
