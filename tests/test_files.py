"""A write is whole or absent, and what was finished is never lost."""

import errno
import json
import os
import stat
import sys
import time

import gymnasium
import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.errors import (
    InputError,
    LockedFileError,
    NewerFormatError,
    refuse_newer,
    whole_number,
)
from knucklebones_env.files import atomic_write, read_text, refresh, shipped_name, write_bytes
from knucklebones_env.yaml_input import read_yaml
from support import python

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("value", [500_000, 5e5, np.uint32(500_000), np.float32(5e5)])
def test_whole_numbers_of_any_type_become_ints(value):
    number = whole_number("steps", value, 0)
    assert (type(number), number) == (int, 500_000)


@pytest.mark.parametrize("value", [True, np.True_, 1.5, float("nan"), float("inf"), "1", None, [1]])
def test_other_values_are_no_whole_numbers(value):
    with pytest.raises(InputError, match="steps must be a whole number"):
        whole_number("steps", value, 0)


def test_only_a_higher_version_is_newer():
    for version in (1, 2, "3", None):
        refuse_newer("a file", version, 2)
    with pytest.raises(NewerFormatError, match=r"a file has a newer format \(export 3\)"):
        refuse_newer("a file", 3, 2, "export")


@posix
def test_a_link_is_written_through_and_permissions_stay(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    link.symlink_to(real)
    write_bytes(link, b"first")
    real.chmod(0o600)
    write_bytes(link, b"second", force=True)
    assert link.is_symlink() and real.read_bytes() == b"second"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@posix
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_bytes(pipe, b"rows")
        assert reader.read() == b"rows" and pipe.is_fifo()


def test_a_second_writer_is_refused_and_the_first_finishes(tmp_path):
    with atomic_write(file := tmp_path / "games") as stream:
        stream.write(b"first")
        with pytest.raises(InputError, match="already writing"):
            write_bytes(file, b"second")
    with (
        pytest.raises(InputError, match=r"already exists.*--force"),
        atomic_write(file),
    ):
        pass
    assert file.read_bytes() == b"first" and os.listdir(tmp_path) == ["games"]


def test_a_file_that_appears_during_a_write_is_kept_and_so_is_the_work(tmp_path):
    file = tmp_path / "games"
    with pytest.raises(LockedFileError) as failed, atomic_write(file) as stream:
        stream.write(b"ours")
        file.write_bytes(b"theirs")
    assert (file.read_bytes(), failed.value.kept.read_bytes()) == (b"theirs", b"ours")


@pytest.mark.parametrize(
    "command",
    [
        "export beginner kept.safetensors",
        pytest.param("export beginner kept.onnx", marks=pytest.mark.slow),
        "tournament greedy random --games 2 --csv kept.csv",
        "record greedy random --games 1 --out kept.jsonl",
        "gif greedy --against greedy --out kept.gif",
        "sheet --out kept.pdf",
    ],
)
def test_a_command_replaces_a_file_only_by_force(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / command.split()[-1]).write_bytes(b"mine")
    refused = cli(*command.split())
    assert (refused.code, file.read_bytes()) == (2, b"mine") and "--force" in refused.err
    assert cli(*command.split(), "--force").code == 0
    assert file.read_bytes() != b"mine" and os.listdir() == [file.name]


def test_a_word_that_is_a_name_and_a_path_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("random")
    os.mkdir("quick")
    words = ["ppo", "shipped:quick", "./quick", tmp_path / "quick", "other"]
    names = [shipped_name(word, "agent", {"ppo", "quick"}.__contains__) for word in words]
    assert names == ["ppo", "quick", None, None, None]
    refused = cli("export", "quick", "out.safetensors")
    assert refused.code == 2 and "./quick" in refused.err and "shipped:quick" in refused.err
    assert cli("export", "shipped:quick", "out.safetensors").code == 0
    assert gymnasium.make("Knucklebones-v0").unwrapped.opponent == "random"


def test_drafts_left_by_a_kill_are_tidied_and_other_files_are_not(tmp_path):
    long = "я" * 120
    (tmp_path / ".theirs.0123abcd.tmp").write_bytes(b"half")
    code = "import os; from knucklebones_env.files import atomic_write\n"
    python(f"{code}with atomic_write(sys.argv[1]): os._exit(9)", tmp_path / long)
    assert len(os.listdir(tmp_path)) > 1 and not (tmp_path / long).exists()
    write_bytes(tmp_path / long, b"whole")
    assert sorted(os.listdir(tmp_path)) == [".theirs.0123abcd.tmp", long]


def test_a_failed_write_names_the_file_and_leaves_the_old_one(tmp_path):
    write_bytes(file := tmp_path / "table", b"old")
    with pytest.raises(OSError) as failed, atomic_write(file, force=True):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert failed.value.filename == str(file)
    assert file.read_bytes() == b"old" and os.listdir(tmp_path) == ["table"]


@pytest.fixture
def refusals(monkeypatch):
    """As on Windows, replacing metrics.csv fails: once for each item of this list."""
    left, replace = [], os.replace

    def locked(source, target):
        if os.path.basename(target) == "metrics.csv" and left:
            raise PermissionError(errno.EACCES, left.pop())
        replace(source, target)

    monkeypatch.setattr(os, "replace", locked)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    return left


def test_a_lock_is_waited_for_and_a_lasting_one_loses_nothing(tmp_path, refusals):
    refusals += ["scanner"] * 2
    write_bytes(file := tmp_path / "metrics.csv", b"1")
    refusals += ["spreadsheet"] * 99
    with pytest.raises(LockedFileError, match=r"metrics-new1\.csv") as failed:
        write_bytes(file, b"2", force=True)
    assert (file.read_bytes(), failed.value.kept.read_bytes()) == (b"1", b"2")


def test_a_locked_log_warns_once_and_catches_up(tmp_path, refusals, caplog):
    refusals += ["spreadsheet"] * 99
    for data in (b"1", b"2"):
        refresh(tmp_path / "metrics.csv", data)
    assert len(caplog.records) == 1
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"2"]
    refusals.clear()
    refresh(tmp_path / "metrics.csv", b"3")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"metrics.csv": b"3"}


@pytest.mark.parametrize(
    "line", ["", "#" * 40, "# λ → 0.9, ±½ ²", "from: runs/Müller", "from: łódź", "from: 日本"]
)
def test_text_is_read_as_editors_save_it(tmp_path, line):
    text = f"seed: 8\ntotal_steps: 1_000_000\nrules:\n  lines: true\n{line}\n"
    for encoding in UNICODE:
        (tmp_path / "file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert read_text(tmp_path / "file", limit=999) == text, encoding


@pytest.mark.parametrize(
    ("text", "encoding"), [("from: Zoë\n", "cp1252"), ("from: Иван\n", "cp1251")]
)
def test_yaml_in_a_legacy_encoding_is_refused_unless_only_comments_show_it(
    tmp_path, text, encoding
):
    file = tmp_path / "old.yaml"
    file.write_bytes(f"# {text}seed: 1\n".encode(encoding))
    assert read_yaml(file).data == {"seed": 1}
    for line in (text, text.removeprefix("from: ").replace("\n", ": 2")):  # a value, and a key
        file.write_bytes(f"seed: 1\n{line}".encode(encoding))
        with pytest.raises(InputError, match=r"old\.yaml, line 2: .* Save the file as UTF-8"):
            read_yaml(file)


def record_line(player):
    """A record whose first field is the name of a player."""
    game = {"format": "knucklebones-record", "version": 1, "rules": {}, "first": 1}
    fields = {"players": [player, "other"], **game, "dice": [5, 2], "actions": [0]}
    return json.dumps(fields, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("encoding", UNICODE)
def test_a_players_name_is_read_exactly_wherever_its_letters_fall(tmp_path, encoding):
    file = tmp_path / "games.jsonl"
    for name in ("a" * padding + word for padding in range(60) for word in ("Zoë", "日本", "🎲")):
        file.write_bytes(record_line(name).encode(encoding))
        assert [record.players[0] for record in kb.read_records(file)] == [name]


@pytest.mark.parametrize("ascii_lines", [0, 1, 200])
def test_records_in_a_legacy_encoding_are_refused_however_late_it_shows(tmp_path, ascii_lines):
    text = record_line("Zoe") * ascii_lines + record_line("Zoë")
    (file := tmp_path / "games.jsonl").write_bytes(text.encode("cp1252"))
    with pytest.raises(InputError, match=r"games\.jsonl .* Save it as UTF-8"):
        list(kb.read_records(file))
