"""`play --save` keeps the game, however its process ends."""

import os
import signal
import subprocess

import pytest

from knucklebones_env.records.format import read_records
from support import command_line


def heed_hangups():
    """A child inherits a SIGHUP that is ignored, as it is when the tests run under nohup."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("ending", ["closed pipe", "SIGHUP", "SIGKILL"])
def test_the_moves_so_far_are_kept(tmp_path, ending):
    file = tmp_path / "game.jsonl"
    command = command_line("play", "--opponent", "human", "--save", file)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, bufsize=0, preexec_fn=heed_hangups) as game:
        try:
            game.stdin.write(b"2\n")
            assert any(b" puts a " in line for line in game.stdout)
            if ending == "closed pipe":
                game.stdout.close()
                game.stdin.write(b"?\n" * 5)  # its input stays open, so it must stop by itself
            else:
                game.send_signal(getattr(signal, ending))
            game.wait(120)
        except BrokenPipeError:
            game.wait(120)
        finally:
            game.kill()
        assert b"Traceback" not in game.stderr.read()
    assert [record.actions for record in read_records(file)] == [(1,)]
