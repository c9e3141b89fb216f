"""The container for models and checkpoints: safetensors, with a JSON description in its header."""

import json
import math
import mmap
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sentstat.errors import SentstatError
from sentstat.storage.atomic import atomic_write

_RECORDS = "records"
_TYPES = {
    f"{letter}{8 * size}": np.dtype(f"<{letter.lower()}{size}")
    for letter in "UIF"
    for size in (1, 2, 4, 8)
    if (letter, size) != ("F", 1)
} | {"BOOL": np.dtype(bool)}
_TYPE_NAMES = {kind: name for name, kind in _TYPES.items()}


@dataclass(frozen=True)
class Format:
    """One kind of file, and the newest version of it that this release reads and writes.

    Arrays whose names start with `mapped` are left out of the checksum, so that they need not be read.
    """

    kind: str
    version: int
    mapped: str | None = None

    def save(
        self,
        path: Path,
        arrays: Mapping[str, NDArray[Any]],
        description: Mapping[str, Any],
        inputs: Iterable[Path] = (),
    ) -> None:
        """Write as `atomic_write` does. `description` is anything that JSON can hold."""
        with atomic_write(path, inputs) as file:
            header, parts = _layout(arrays)
            header["__metadata__"] = self._metadata(
                description, self._checksum(arrays, description)
            )
            text = json.dumps(header).encode()
            room = -(-len(text) // 8) * 8
            file.writelines([room.to_bytes(8, "little"), text.ljust(room), *parts])

    @contextmanager
    def appending(
        self,
        path: Path,
        arrays: Mapping[str, NDArray[Any]],
        description: Mapping[str, Any],
        record_size: int,
        inputs: Iterable[Path] = (),
    ) -> Iterator[Callable[[memoryview], None]]:
        """`save`, with a further uint8 array `records` that grows by calls to the yielded function."""
        header, parts = _layout(arrays)
        data = b"".join(parts)
        room = (len(json.dumps(header)) + 2 * len(json.dumps(description)) + 1024) // 8 * 8
        checksum = self._checksum(arrays, description)

        with atomic_write(path, inputs) as file:

            def append(records: memoryview) -> None:
                nonlocal checksum
                checksum = zlib.crc32(records, checksum)
                file.write(records)

            file.write(room.to_bytes(8, "little") + bytes(room) + data)
            yield append
            end = file.tell() - 8 - room
            shape = [(end - len(data)) // record_size, record_size]
            header[_RECORDS] = {"dtype": "U8", "shape": shape, "data_offsets": [len(data), end]}
            header["__metadata__"] = self._metadata(description, checksum)
            file.seek(8)
            file.write(json.dumps(header).encode().ljust(room))

    def load(self, path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """The arrays and the description, refusing another kind, a newer version or any damage."""
        return self.map(path)[:2]

    def map(self, path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any], Callable[[], None]]:
        """`load`, in which `mapped` arrays are read-only views of the file, read when they are used.

        They outlive the file's replacement. Also returns a function that frees the memory read so far.
        """
        if not path.is_file():
            raise SentstatError(f"there is no {self.kind} file at {path}")
        damaged = SentstatError(f"{path} is damaged or is not a {self.kind} file")
        try:
            with path.open("rb") as file:
                arrays, metadata, release = _read(file, self.mapped)
            header = json.loads(metadata["sentstat"])
            kind, description = header["kind"], header["description"]
            newer = header["version"] > self.version
            intact = header["checksum"] == self._checksum(arrays, description)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise damaged from error
        if kind != self.kind:
            raise SentstatError(f"{path} is a {kind} file, not a {self.kind} file")
        if newer:
            raise SentstatError(f"{path} has a newer format than this release; upgrade sentstat")
        if not intact:
            raise damaged
        return arrays, description, release

    def _checksum(self, arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> int:
        # Checked at every load, where a CRC costs a fraction of a cryptographic hash.
        checksum = 0
        for part in _parts(arrays, description, self.mapped):
            checksum = zlib.crc32(part, checksum)
        return checksum

    def _metadata(self, description: Mapping[str, Any], checksum: int) -> dict[str, str]:
        header = {"kind": self.kind, "version": self.version, "checksum": checksum}
        return {"sentstat": json.dumps(header | {"description": description})}


def fingerprint(arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> str:
    """Sixteen hexadecimal digits that identify this content."""
    digest = sha256()
    for part in _parts(arrays, description):
        digest.update(part)
    return digest.hexdigest()[:16]


def _layout(arrays: Mapping[str, NDArray[Any]]) -> tuple[dict[str, Any], list[Any]]:
    """A safetensors header and the bytes after it. No array is copied."""
    header, parts, end = {}, [], 0
    # With the largest types first, every array is aligned.
    for name in sorted(arrays, key=lambda name: (-arrays[name].itemsize, name)):
        array, start = arrays[name], end
        end += array.nbytes
        kind = _TYPE_NAMES[array.dtype.newbyteorder("<")]
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": [start, end]}
        parts.append(np.ascontiguousarray(array, _TYPES[kind]).reshape(-1).view(np.uint8).data)
    return header, parts


def _read(
    file: IO[bytes], mapped: str | None
) -> tuple[dict[str, NDArray[Any]], Any, Callable[[], None]]:
    """Raises `ValueError` or the like if the file is not whole."""
    size, length = os.fstat(file.fileno()).st_size, int.from_bytes(file.read(8), "little")
    if not 0 < length <= size - 8 or file.peek(1)[:1] != b"{":  # type: ignore[attr-defined]
        raise ValueError("there is no header")
    header, arrays = json.loads(file.read(length)), {}
    is_mapped = mapped and os.name != "nt"  # Windows cannot replace a file while it is mapped.
    memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_mapped else None
    metadata = header.pop("__metadata__")
    for name, entry in header.items():
        kind, start = _TYPES[entry["dtype"]], 8 + length + entry["data_offsets"][0]
        count = math.prod(entry["shape"])
        if not 8 <= start <= start + count * kind.itemsize <= size:
            raise ValueError("an array lies outside the file")
        if memory and mapped and name.startswith(mapped):
            array = np.frombuffer(memory, kind, count, start)
        else:
            file.seek(start)
            file.readinto((array := np.empty(count, kind)).view(np.uint8))  # type: ignore[attr-defined]
        arrays[name] = array.reshape(entry["shape"])

    def release() -> None:
        if memory and hasattr(mmap, "MADV_DONTNEED"):
            memory.madvise(mmap.MADV_DONTNEED)

    return arrays, metadata, release


def _parts(
    arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any], mapped: str | None = None
) -> list[Any]:
    """The content in a fixed order. Records come last and without their shape, which is not known
    until they have all been written."""
    names = sorted(arrays, key=lambda name: (name == _RECORDS, name))
    layout = {
        name: (arrays[name].dtype.str, arrays[name].shape) for name in names if name != _RECORDS
    }
    head = json.dumps([layout, description], sort_keys=True).encode()
    return [
        head,
        *(
            np.ascontiguousarray(arrays[name])
            for name in names
            if not (mapped and name.startswith(mapped))
        ),
    ]
