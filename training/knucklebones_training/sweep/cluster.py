"""Starts a local Ray that stays off the network, or joins a cluster."""

from __future__ import annotations

import ipaddress
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import ray

from knucklebones_env.errors import InputError, brief
from knucklebones_env.machine import cores

# `loopback_only` changes Ray's internals, so it holds only for releases whose source was checked.
# The `ray` extra has the same bounds.
CHECKED_RELEASES = ("2.61",)
_RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",  # even if the user allows them elsewhere
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # a run that reserves no GPU must not take one
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # each run keeps logs of its own
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # the folder can be resumed at any moment
}
# Ray asks the cloud's metadata service about a TPU unless it is told that there is none.
NO_TPU = {"TPU": 0}


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes started within listen on loopback alone, and make no request to the outside.

    Ray's public options do not go this far. With the dashboard and usage statistics both off, it
    still starts its API server, which asks three clouds' metadata services where it is running.
    And it swaps a loopback address for the machine's own, unless it is in the single-machine mode
    that is its default on Windows and macOS.
    """
    if ".".join(ray.__version__.split(".")[:2]) not in CHECKED_RELEASES:
        raise InputError(
            f"Ray {ray.__version__} is installed, and only Ray {CHECKED_RELEASES[-1]} is known to "
            f'stay on this machine. Install it with: pip install "ray=={CHECKED_RELEASES[-1]}.*"'
        )
    from ray._private import ray_constants, services

    before = ray_constants.ENABLE_RAY_CLUSTER, services.start_api_server
    with _patched_environ(_RAY_ENVIRONMENT | {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}):
        ray_constants.ENABLE_RAY_CLUSTER = False
        services.start_api_server = lambda *_, **__: ("", None)
        try:
            yield
        finally:
            ray_constants.ENABLE_RAY_CLUSTER, services.start_api_server = before


@contextmanager
def _patched_environ(settings: dict[str, str]) -> Iterator[None]:
    """Set these variables, and afterwards undo that and whatever Ray has set."""
    before = dict(os.environ)
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Join the cluster whose head is at `address`, or without one start a Ray on this machine."""
    private = address is None or _head_ip(address).is_loopback
    with loopback_only() if private else _patched_environ(_RAY_ENVIRONMENT):
        # Ray logs a lost worker with tracebacks. The driver reports it in one line.
        log_options = {"logging_level": logging.CRITICAL, "log_to_driver": False}
        try:
            if address is None:
                local = {"num_cpus": cores(), "resources": NO_TPU, "include_dashboard": False}
                try:
                    ray.init("local", **local, **log_options)
                except Exception as error:  # Ray's time-out at start-up has no class of its own
                    raise InputError(
                        f"Ray did not start: {error} Try again when the machine is less busy."
                    ) from None
            else:
                try:
                    ray.init(address, **log_options)
                except (ConnectionError, RuntimeError, ValueError) as error:
                    raise InputError(
                        f"Could not join Ray at {address}: {error} Run the sweep on one of the "
                        "cluster's nodes, with the cluster's versions of Ray and Python."
                    ) from None
            yield
        finally:
            ray.shutdown()


def _head_ip(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """The IP of the head at `address`, checked by connecting. Ray would retry for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port[:9]) < 2**16:
        raise InputError(
            f"--address must be the HOST:PORT of the cluster's head, not {brief(address)}. "
            "`ray start --head` prints it."
        )
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
            return ipaddress.ip_address(connection.getpeername()[0])
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Nothing answers at {address} ({getattr(error, 'strerror', None) or error}). "
            "Start the cluster's head first, or drop --address to run on this machine."
        ) from None
