"""Files to and from jobs: inline when small, and otherwise as blobs, a few chunks at a time."""

import base64
import hashlib
import io
import os
import stat
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, BinaryIO

from ._channel import Call
from ._messages import MESSAGES, unpack
from ._pool import Pool
from ._spec import encode, new_id

CHUNK_BYTES = 256 << 10
WINDOW = 8
INLINE_FILE_BYTES = 64 << 10
INLINE_JOB_BYTES = 1 << 20
REMEMBERED_BLOBS = 1024


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Packer:
    """Serves one submit, in which a file that many jobs share is sent once."""

    def __init__(self, pool: Pool, tenant: str) -> None:
        self._pool = pool
        self._default_tenant = self._tenant = tenant
        self._room = 0
        self._blobs: dict[Hashable, dict[str, Any]] = {}

    def encode(self, spec: Mapping[str, Any]) -> bytes:
        """The job as JSON, once its large files are stored."""
        return encode(self.pack(spec))

    def pack(self, spec: Mapping[str, Any]) -> Mapping[str, Any]:
        if isinstance(spec, Mapping) and ("files" in spec or "stdin" in spec):
            self._tenant = spec.get("tenant") or self._default_tenant
            self._room = INLINE_JOB_BYTES
            files = spec.get("files")
            if isinstance(files, Mapping):
                files = {path: self._pack(content) for path, content in files.items()}
            spec = {**spec, "files": files, "stdin": self._pack(spec.get("stdin"))}
        return spec

    def _pack(self, content: object) -> object:
        if isinstance(content, os.PathLike):
            return self._pack_path(content)
        if isinstance(content, str):
            content = content.encode(errors="surrogateescape")
        if not isinstance(content, bytes | bytearray | memoryview):
            return content
        data = bytes(content)
        if self._fits(len(data)):
            return {"content_base64": _base64(data)}
        return self._store(hashlib.blake2b(data).digest(), io.BytesIO(data))

    def _pack_path(self, path: os.PathLike[str]) -> dict[str, Any]:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            # A pipe, or a file of /proc, tells no size.
            if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
                packed = self._store(object(), file)
            elif self._fits(status.st_size):
                packed = {"content_base64": _base64(file.read())}
            else:
                packed = self._store((status.st_dev, status.st_ino, status.st_ctime_ns), file)
        return {**packed, "executable": bool(status.st_mode & stat.S_IXUSR)}

    def _fits(self, size: int) -> bool:
        fits = size <= min(self._room, INLINE_FILE_BYTES)
        self._room -= size if fits else 0
        return fits

    def _store(self, identity: Hashable, source: BinaryIO) -> dict[str, Any]:
        key = (self._tenant, identity)
        self._blobs[key] = self._blobs.pop(key, {}) or self._upload(source)
        if len(self._blobs) > REMEMBERED_BLOBS:
            del self._blobs[next(iter(self._blobs))]
        return self._blobs[key]

    def _upload(self, source: BinaryIO) -> dict[str, Any]:
        blob, digest, size = new_id(), hashlib.blake2b(digest_size=32), 0

        def calls() -> Iterator[Call]:
            nonlocal size
            while data := source.read(CHUNK_BYTES):
                chunk = MESSAGES["BlobPutRequest"](blob=blob, chunk=size // CHUNK_BYTES, data=data)
                digest.update(data)
                size += len(data)
                yield Call("blob_put", self._tenant, body=chunk.SerializeToString())

        for reply in self._pool.pipeline(calls(), WINDOW):
            unpack("Empty", reply)
        if size == 0:
            return {"content": ""}
        return {"blob": blob, "size": size, "digest_base64": _base64(digest.digest())}


class OutputFile:
    """A file that a job left. Nothing large is fetched until it is asked for."""

    def __init__(self, pool: Pool, tenant: str, file: Any) -> None:
        self._pool, self._tenant, self._file = pool, tenant, file
        self.size: int = file.size if file.blob else len(file.content)
        self.executable: bool = file.executable

    def __repr__(self) -> str:
        return f"OutputFile(size={self.size}, executable={self.executable})"

    def chunks(self) -> Iterator[bytes]:
        if not self._file.blob:
            yield self._file.content
            return
        calls = (
            Call("blob_get", self._tenant, encode({"blob": self._file.blob, "chunk": chunk}))
            for chunk in range(-(-self.size // CHUNK_BYTES))
        )
        for reply in self._pool.pipeline(calls, WINDOW):
            yield unpack("BlobChunk", reply).data

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def save(self, path: str | os.PathLike[str]) -> None:
        mode = 0o777 if self.executable else 0o666
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(self.chunks())
