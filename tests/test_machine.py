"""Limits that a container or a shell sets count, and not only the hardware's."""

import os
import platform
import sys

import pytest

from knucklebones_env import machine
from support import python

V1 = "4:memory:/jobs/7\n2:cpu,cpuacct:/jobs/7\n0::/"


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "self")

    def write(membership, files):
        for name, text in {"self": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}, 2),
        (V1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_a_cpu_quota_limits_the_cores(groups, tmp_path, monkeypatch, membership, files, cores):
    def moved(use):
        return lambda path, *rest, **options: use(
            path.replace("/sys/fs/cgroup", str(tmp_path)) if isinstance(path, str) else path,
            *rest,
            **options,
        )

    groups(membership, files)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os.path, "exists", moved(os.path.exists))
    monkeypatch.setattr("builtins.open", moved(open))
    assert machine.cores() == cores


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/memory.max": 900, "a/memory.stat": "anon 200", "a/b/memory.max": "max"}),
        (
            V1,
            {"memory/jobs/memory.limit_in_bytes": 900, "memory/jobs/memory.stat": "total_rss 200"},
        ),
    ],
)
def test_a_groups_limit_bounds_free_memory(groups, membership, files):
    groups(membership, files)
    assert machine.free_memory() == 700


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_bounds_free_memory():
    code = """
import psutil, resource
from knucklebones_env.machine import free_memory
limit = psutil.Process().memory_info().vms + 10**8
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
print(free_memory())
"""
    assert 0.9e8 < int(python(code).stdout) <= 1e8


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_a_network_reuses_its_memory_from_one_large_batch_to_the_next():
    code = """
import resource, knucklebones_env as kb
agent, step = kb.load_opponent("selfplay"), kb.BatchEnv(4096).reset(seed=0)
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    agent.act_batch(step.observations, step.masks)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    done = python(code)
    assert int(done.stdout) < 2000, done.stderr  # it is some 20,000 if the memory is given back
