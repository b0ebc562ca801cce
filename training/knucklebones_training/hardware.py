"""Chooses the training device, and sets up torch's threads and its seed."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from llvmlite.binding import get_host_cpu_features
from threadpoolctl import ThreadpoolController

from knucklebones_env.errors import InputError, is_out_of_memory


def device_type(name: str) -> str:
    """What a config's `device` means, whether or not this machine has it.

    `auto` is the CPU, whose kernels are the only path that has been measured.
    """
    return "cpu" if name == "auto" else name


def find_device(name: str) -> torch.device:
    """The device that a config's `device` names. A GPU that torch cannot find is refused."""
    name = device_type(name)
    backends = {"cuda": torch.cuda, "mps": torch.backends.mps}
    if name in backends and not backends[name].is_available():
        raise InputError(f"device is {name}, but torch finds no such GPU. Use device=cpu or auto.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has bfloat16 instructions, without which that type is very slow."""
    if device.type != "cpu":
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    try:
        return bool(get_host_cpu_features().get("avx512bf16"))
    except RuntimeError:  # LLVM cannot read this processor's features
        return False


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def torch_threads_and_seed(threads: int, seed: int, device: torch.device) -> Iterator[None]:
    """Set torch's threads and its global generator, and put both back afterwards.

    NumPy's threads would spin beside torch's, so it gets one.
    """
    before = torch.get_num_threads()
    with _blas().limit(limits=1), torch.random.fork_rng(devices=[]):
        torch.set_num_threads(threads)
        seeder = torch.default_generator if device.type == "cpu" else torch
        seeder.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def explaining_out_of_memory() -> Iterator[None]:
    """Turn running out of memory into an `InputError` that names the keys to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise InputError(
            "Training ran out of memory. Lower the config's n_envs, batch_size, threads or "
            "policy.hidden, or raise the limit that this process runs under."
        ) from None
