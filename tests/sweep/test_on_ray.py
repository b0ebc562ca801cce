"""The command on a real Ray: its own, and a cluster of two nodes of which one is killed."""

import ipaddress
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest

import knucklebones_training
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import read_metrics

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (find_spec("ray") and find_spec("optuna")), reason="needs the ray extra"
    ),
    pytest.mark.skipif(os.name != "posix", reason="stops processes with POSIX signals"),
]
PATIENCE = 600  # seconds; only there to end a hang


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@pytest.fixture
def start(tmp_path):
    """Starts Python with its own temporary folder, and kills it with its children afterwards."""
    started = []
    root = tempfile.mkdtemp(prefix="kb", dir="/tmp")  # Ray's socket paths must be short
    environment = os.environ | {
        "RAY_TMPDIR": root,
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
        # Notice a dead node in seconds.
        "RAY_health_check_period_ms": "1000",
        "RAY_health_check_initial_delay_ms": "0",
    }

    def run(*arguments):
        temp = Path(tempfile.mkdtemp(dir=root))
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("w") as errors:
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env=environment | {"TMPDIR": str(temp)},
                start_new_session=True,
            )
        process.temp, process.log = temp, log
        started.append(process)
        return process

    run.root, run.environment = root, environment
    yield run
    for process in reversed(started):
        if process.poll() is None:
            kill(process)
    shutil.rmtree(root, ignore_errors=True)


def sweep(start, *arguments):
    return start("-m", "knucklebones_env", "sweep", "--json", *arguments)


def finish(process, code=0):
    out, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == code, process.log.read_text()
    assert "Traceback" not in process.log.read_text()
    return json.loads(out) if out else None


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert process.poll() is None and time.monotonic() < deadline, process.log.read_text()
        time.sleep(0.02)
    return found


def saved_steps(out, run="*/seed-*"):
    copies = (out / ".unfinished").glob(f"{run}/[0-9]*")
    with suppress(FileNotFoundError):  # the sweep is replacing them meanwhile
        return max((int(copy.name) for copy in copies), default=0)
    return 0


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def assert_private(*processes):
    members = [member for process in processes for member in family(process)]
    listening, commands = [], []
    for member in members:
        with suppress(psutil.NoSuchProcess):
            commands.append(" ".join(member.cmdline()))
            listening += [c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"]
    assert listening
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)
    # That process holds the dashboard, the usage reports and the cloud detection.
    assert not [command for command in commands if "dashboard/dashboard.py" in command]


def assert_resumed_exactly(run, tmp_path):
    """The run went on from a checkpoint, and ended where `train` ends without any stop."""
    assert len(list((run / "tensorboard").iterdir())) > 1  # a file for each start
    alone = knucklebones_training.train(run / "config.yaml", tmp_path / "alone")
    ours, theirs = (Export.load(each / "policy.safetensors").weights for each in (run, alone))
    assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)
    assert [row["regret"] for row in read_metrics(run)] == [
        row["regret"] for row in read_metrics(alone)
    ]


def test_a_stopped_sweep_goes_on_and_repeats_no_finished_run(start, sweep_file, tmp_path):
    file = sweep_file(
        "set: {checkpoint_every: 4096}\n"
        "grid:\n  total_steps: [1024, 65536]\n  optimizer.learning_rate: [1e-3, 1e30]\n"
    )
    out = tmp_path / "a sweep, déjà"
    first = sweep(start, file, "--out", out, "--parallel", 1)
    wait_for(lambda: saved_steps(out), first)
    assert_private(first)
    members = family(first)
    os.killpg(first.pid, signal.SIGINT)  # as Ctrl-C does
    finish(first, 130)
    assert not [p for p in psutil.wait_procs(members, 60)[1] if p.status() != "zombie"]
    names = ("001_total_steps=1024", "003_total_steps=65536")
    short, long = (out / f"{name}_learning_rate=0.001/seed-0" for name in names)
    before = stamps(short)
    assert before and not long.exists()

    shared = tmp_path / "shared"
    second = sweep(start, file, "--out", out, "--parallel", 1, "--storage", shared.as_uri())
    wait_for(lambda: list(shared.glob("*/begun-*")), second)
    summary = finish(second, 1)
    assert stamps(short) == before
    assert_resumed_exactly(long, tmp_path)
    assert [row["runs"] for row in summary["settings"]] == [1, 1, 0, 0]
    assert ["diverged" in failure["cause"] for failure in summary["failed"]] == [True, True]
    assert not list(shared.iterdir())


def test_a_search_on_two_nodes_outlives_one_of_them(start, sweep_file, tmp_path, cli):
    script = Path(__file__).with_name("ray_node.py")
    head = start(script, start.root)
    address = head.stdout.readline().strip()
    assert address, head.log.read_text()
    worker = start(script, start.root, address)
    assert worker.stdout.readline(), worker.log.read_text()

    file = sweep_file(
        "set: {total_steps: 65536, checkpoint_every: 8192}\n"
        "search:\n  trials: 3\n  space:\n    ppo.entropy: {low: 0.001, high: 0.1, log: true}\n"
    )
    out = tmp_path / "out"
    driver = sweep(start, file, "--out", out, "--address", address)

    def saved_run_of_worker():
        """The run in the second node's own folder, once a trained checkpoint of it is home."""
        with suppress(FileNotFoundError):
            for config in worker.temp.glob("knucklebones-*/run/config.yaml"):
                for copy in out.glob(".unfinished/*/*/[1-9]*/config.yaml"):
                    if copy.read_text() == config.read_text():
                        return copy.parents[1].relative_to(out / ".unfinished")

    victim = wait_for(saved_run_of_worker, driver)
    kill(worker)
    shutil.rmtree(worker.temp)  # its disk goes with it
    assert_private(head, driver)

    summary = finish(driver)
    assert f"{victim} lost its worker" in driver.log.read_text()
    assert [row["runs"] for row in summary["settings"]] == [1, 1, 1]
    assert len(list(out.rglob("run.json"))) == 3
    assert_resumed_exactly(out / victim, tmp_path)

    # With nothing left to do it needs no Ray, so the dead cluster does not matter.
    kill(head)
    before = stamps(out / victim)
    again = cli("sweep", file, "--out", out, "--address", address, "--json")
    assert (again.code, json.loads(again.out)) == (0, summary)
    assert stamps(out / victim) == before


def test_a_sweep_that_a_scheduler_stops_does_not_claim_success(start, sweep_file, tmp_path):
    out = tmp_path / "out"
    stopped = sweep(
        start, sweep_file("set: {total_steps: 1e9, checkpoint_every: 8192}"), "--out", out
    )
    wait_for(lambda: saved_steps(out), stopped)
    stopped.send_signal(signal.SIGUSR1)
    finish(stopped, 130)
    assert "Run the same command" in stopped.log.read_text()


def test_a_run_that_keeps_crashing_is_given_up_with_its_log(start, sweep_file, tmp_path):
    (tmp_path / "tensorboard.py").write_text("raise ImportError('this node has a broken library')")
    inherited = filter(None, [start.environment.get("PYTHONPATH")])
    start.environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *inherited])
    summary = finish(sweep(start, sweep_file(""), "--out", tmp_path / "out"), 1)
    log = tmp_path / "out/001/seed-0.log"
    assert str(log) in summary["failed"][0]["cause"]
    assert "broken library" in log.read_text()


def test_a_run_too_large_for_this_machine_is_refused_not_awaited(start, sweep_file, tmp_path):
    refused = sweep(start, sweep_file("set: {threads: 1024}"), "--out", tmp_path / "out")
    finish(refused, 2)
    assert "Lower threads" in refused.log.read_text()


def test_an_address_that_is_wrong_is_refused(sweep_file, tmp_path, cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # ours, and not listening
        silent = f"127.0.0.1:{unused.getsockname()[1]}"
        for address, cause in [(silent, "Nothing answers"), ("auto", "HOST:PORT")]:
            refused = cli("sweep", sweep_file(""), "--out", tmp_path / "out", "--address", address)
            assert refused.code == 2 and cause in refused.err
