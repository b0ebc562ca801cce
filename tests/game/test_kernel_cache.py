"""Trouble with the cache of compiled kernels costs a recompile and nothing more."""

import errno
import os
import runpy
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from support import python

SOURCE = """
from knucklebones_env.game.jit import kernel

@kernel
def first(values):
    return values[0] + 1
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Defines a kernel afresh, as a new process would, and says whether it came from the cache."""
    (tmp_path / "tiny.py").write_text(SOURCE)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))

    def cached(dtype=np.int64):
        first = runpy.run_path(str(tmp_path / "tiny.py"))["first"]
        assert first(np.array([41], dtype)) == 42
        return bool(first.stats.cache_hits)

    return cached


def flip_middle(data):
    return data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbi", lambda _: b""), ("nbc", lambda data: data[:99]), ("nbc", flip_middle)],
)
def test_a_damaged_file_is_compiled_again_once(load, tmp_path, suffix, damage):
    assert [load(), load()] == [False, True]
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [load(), load()] == [False, True]


def test_code_for_other_types_is_never_run(load, tmp_path):
    load(np.int64), load(np.float64)
    ints, floats = sorted(tmp_path.rglob("*.nbc"))
    ints.write_bytes(floats.read_bytes())
    assert not load(np.int64)


def test_a_full_disk_only_loses_the_cache(load, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert not load()


def test_without_compiling_it_says_why_it_cannot_run():
    code = "from knucklebones_env.cli import main; main()"
    done = python(code, "evaluate", "greedy", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert done.returncode == 2 and "Unset NUMBA_DISABLE_JIT" in done.stderr


def test_a_users_own_functions_are_cached_where_they_were(load, tmp_path):
    load()
    own = numba.njit(cache=True)(flip_middle)
    assert Path(own.stats.cache_path).parent == tmp_path / "cache"


@pytest.mark.slow
def test_a_kernel_follows_what_it_imports_and_nothing_else(tmp_path):
    parts = tmp_path / "first" / "knucklebones_tiny" / "parts"
    parts.mkdir(parents=True)
    (parts / "__init__.py").touch()
    (parts / "top.py").write_text("from . import (\n    mid,\n)" + SOURCE.replace("1", "mid.STEP"))
    (parts / "mid.py").write_text("from .low import STEP")

    def run(folder="first", **files):
        for name, text in files.items():
            (parts / f"{name}.py").write_text(text)
        code = "from knucklebones_tiny.parts.top import first as f; "
        code += "print(f((0,)), len(f.stats.cache_hits))"
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return python(code, cwd=tmp_path / folder, env=env).stdout.split()

    assert run(low="STEP = 1") == ["1", "0"]
    assert run(unrelated="STEP = 2") == ["1", "1"]
    assert run(low="STEP = 30") == ["30", "0"]
    if numba.version_info.short >= (0, 68) and os.name == "posix":
        shutil.copytree(tmp_path / "first", tmp_path / "second")
        assert run("second") == ["30", "1"]


def test_calling_an_inlined_function_from_python_raises_and_does_not_crash():
    code = """
from knucklebones_env.game.layout import blank_states
from knucklebones_env.game.options import Rules
from knucklebones_env.game.rules import score
score(blank_states(Rules(), 1)[0], 0)
"""
    done = python(code)
    assert done.returncode == 1 and "score is compiled for use inside kernels" in done.stderr
