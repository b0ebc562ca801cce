"""Tune's storage: where workers put their checkpoints, and the driver fetches them.

Tune wants a file system that every node can reach. A cluster need not have one, so by default the
driver's disk is served to the other nodes through Ray itself.
"""

from __future__ import annotations

import io
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec
import ray
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem
from pyarrow import ArrowException, fs
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from knucklebones_env.errors import InputError


@dataclass(frozen=True)
class Storage:
    """Tune's experiment folder, `root`/`name`. It is temporary: the command deletes it on exit."""

    filesystem: fs.FileSystem
    root: str
    name: str

    def upload(self, folder: Path, name: str) -> str:
        """Copy a local folder into the experiment as `name`. Returns its path in `filesystem`."""
        path = f"{self.root}/{self.name}/{name}"
        self.filesystem.create_dir(path)
        fs.copy_files(
            str(folder.resolve()), path, destination_filesystem=self.filesystem, use_threads=False
        )
        return path


@contextmanager
def open_storage(uri: str | None, local: Path, *, relay: bool) -> Iterator[Storage]:
    """A new experiment folder at `uri`, or else in the folder `local`.

    With `relay`, other nodes reach `local` through an actor on this one.
    """
    name = f"knucklebones-{secrets.token_hex(6)}"
    disk = None
    try:
        if uri is not None:
            place = uri if "://" in uri else str(Path(uri).expanduser().resolve())
            filesystem, root = fs.FileSystem.from_uri(place)
        elif relay:
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
            actor = ray.remote(_DiskActor).options(name=name, num_cpus=0, scheduling_strategy=here)
            disk = actor.remote(str(local.resolve()))
            filesystem, root = fs.PyFileSystem(fs.FSSpecHandler(_RelayFileSystem(name))), "relay"
        else:
            filesystem, root = fs.LocalFileSystem(), local.resolve().as_posix()
        filesystem.create_dir(f"{root}/{name}")
    except (OSError, ArrowException) as error:
        raise InputError(
            f"Tune's storage at {uri or local} cannot be written: {error}. Give --storage a URI, "
            "such as s3://bucket/sweeps, or a folder that every node shares."
        ) from None
    try:
        yield Storage(filesystem, root, name)
    finally:
        with suppress(OSError, ray.exceptions.RayError):
            filesystem.delete_dir(f"{root}/{name}")
        shutil.rmtree(local, ignore_errors=True)  # with anything that a killed sweep left there
        del disk  # the actor lives for as long as this handle


class _DiskActor:
    """An actor on the driver's node, which works on the files under `root`."""

    def __init__(self, root: str) -> None:
        self._files = DirFileSystem(root, LocalFileSystem(auto_mkdir=True))

    def call(self, method: str, *arguments: object, **options: object) -> object:
        try:
            return getattr(self._files, method)(*arguments, **options)
        except OSError as error:
            return error  # as a value, so that it arrives as the kind of error that it is


class _RelayFileSystem(fsspec.AbstractFileSystem):  # type: ignore[misc]
    """An fsspec file system that forwards to a `_DiskActor`, from any node.

    It holds the actor's name and not its handle, because Tune pickles its file system.
    """

    protocol = "knucklebones"
    cachable = False

    def __init__(self, actor: str) -> None:
        super().__init__()
        self._actor = actor

    def _call(self, method: str, *arguments: object, **options: object) -> Any:
        result = ray.get(ray.get_actor(self._actor).call.remote(method, *arguments, **options))
        if isinstance(result, OSError):
            raise result
        return result

    def info(self, path: str, **_: object) -> object:
        return self._call("info", path)

    def ls(self, path: str, detail: bool = True, **_: object) -> object:
        return self._call("ls", path, detail=detail)

    def mkdir(self, path: str, create_parents: bool = True, **_: object) -> None:
        self._call("makedirs", path, exist_ok=True)

    def rm(self, path: str, recursive: bool = False, maxdepth: int | None = None) -> None:
        self._call("rm", path, recursive=recursive)

    def _open(self, path: str, mode: str = "rb", **_: object) -> io.BytesIO:
        return io.BytesIO(self._call("cat_file", path)) if mode == "rb" else _Upload(self, path)

    def pipe_file(self, path: str, value: bytes, **_: object) -> None:
        self._call("pipe_file", path, value)


class _Upload(io.BytesIO):
    """A file for writing, which is buffered in memory and sent whole when it is closed."""

    def __init__(self, relay: _RelayFileSystem, path: str) -> None:
        super().__init__()
        self._relay, self._path = relay, path

    def close(self) -> None:
        if not self.closed:
            data = self.getvalue()
            super().close()
            self._relay.pipe_file(self._path, data)
