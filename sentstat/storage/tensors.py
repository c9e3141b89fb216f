"""The container for models and checkpoints: safetensors, with a JSON description in its header."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from sentstat.errors import SentstatError
from sentstat.storage.atomic import atomic_write

_RECORDS = "records"


@dataclass(frozen=True)
class Format:
    """One kind of file, and the newest version of it that this release reads and writes."""

    kind: str
    version: int

    def save(
        self,
        path: Path,
        arrays: Mapping[str, NDArray[Any]],
        description: Mapping[str, Any],
        inputs: Iterable[Path] = (),
    ) -> None:
        """Write as `atomic_write` does. `description` is anything that JSON can hold."""
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        metadata = self._metadata(description, _checksum(arrays, description))
        with atomic_write(path, inputs) as file:
            file.write(safetensors.numpy.save(arrays, metadata))

    @contextmanager
    def appending(
        self,
        path: Path,
        arrays: Mapping[str, NDArray[Any]],
        description: Mapping[str, Any],
        record_size: int,
        notes: Mapping[str, int],
        inputs: Iterable[Path] = (),
    ) -> Iterator[Callable[[memoryview], None]]:
        """`save`, with a further uint8 array `records` that grows by calls to the yielded function.

        `notes` are read when the block ends. They load as part of the description.
        """
        content = safetensors.numpy.save(
            {name: np.asarray(a, order="C") for name, a in arrays.items()}
        )
        length = int.from_bytes(content[:8], "little")
        header, data = json.loads(content[8 : 8 + length]), content[8 + length :]
        room = (length + 2 * len(json.dumps(description)) + 1024) // 8 * 8
        checksum = _checksum(arrays, description)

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
            header["__metadata__"] = self._metadata(description, checksum, notes=notes)
            file.seek(8)
            file.write(json.dumps(header).encode().ljust(room))

    def load(self, path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """The arrays and the description, refusing another kind, a newer version or any damage."""
        if not path.is_file():
            raise SentstatError(f"there is no {self.kind} file at {path}")
        damaged = SentstatError(f"{path} is damaged or is not a {self.kind} file")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["sentstat"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            kind, description = header["kind"], header["description"]
            noted = header.get("notes", {}) | description
            newer = header["version"] > self.version
            intact = header["checksum"] == _checksum(arrays, description)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise damaged from error
        if kind != self.kind:
            raise SentstatError(f"{path} is a {kind} file, not a {self.kind} file")
        if newer:
            raise SentstatError(f"{path} has a newer format than this release; upgrade sentstat")
        if not intact:
            raise damaged
        return arrays, noted

    def _metadata(
        self, description: Mapping[str, Any], checksum: int, **more: Any
    ) -> dict[str, str]:
        header = {"kind": self.kind, "version": self.version, "checksum": checksum, **more}
        return {"sentstat": json.dumps(header | {"description": description})}


def fingerprint(arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> str:
    """Sixteen hexadecimal digits that identify this content."""
    digest = sha256()
    for part in _parts(arrays, description):
        digest.update(part)
    return digest.hexdigest()[:16]


def _checksum(arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> int:
    # Checked at every load, where a CRC costs a fraction of a cryptographic hash.
    checksum = 0
    for part in _parts(arrays, description):
        checksum = zlib.crc32(part, checksum)
    return checksum


def _parts(arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> list[Any]:
    """The content in a fixed order. Records come last and without their shape, which is not known
    until they have all been written."""
    names = sorted(arrays, key=lambda name: (name == _RECORDS, name))
    layout = {
        name: (arrays[name].dtype.str, arrays[name].shape) for name in names if name != _RECORDS
    }
    head = json.dumps([layout, description], sort_keys=True).encode()
    return [head, *(np.ascontiguousarray(arrays[name]) for name in names)]
