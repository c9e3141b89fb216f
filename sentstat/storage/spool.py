"""Arrays that are needed again later, kept in a private temporary file rather than in memory."""

import mmap
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from sentstat.arrays import Array


class Spool:
    """A list of groups of named arrays. A group takes memory only while it is in use."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._groups: list[tuple[int, int, dict[str, Any]]] = []

    def append(self, arrays: Mapping[str, Array]) -> None:
        first, layout = self._align(mmap.ALLOCATIONGRANULARITY), {}
        try:
            for name, array in arrays.items():
                layout[name] = array.shape, array.dtype, self._align(64) - first
                self._write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            self._write(memoryview(b"\0"))  # An empty stretch cannot be mapped.
        except OSError as error:
            error.filename = f"the temporary folder {tempfile.gettempdir()}"
            raise
        self._groups.append((first, self._file.tell() - first, layout))

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[dict[str, Array]]:
        for first, size, layout in self._groups:
            memory = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=first)
            yield {
                name: np.ndarray(shape, dtype, memory, offset)
                for name, (shape, dtype, offset) in layout.items()
            }

    def _write(self, data: memoryview) -> None:
        while data:
            data = data[self._file.write(data) :]

    def _align(self, multiple: int) -> int:
        return self._file.seek(-self._file.tell() % multiple, 1)


@contextmanager
def spooling() -> Iterator[Spool]:
    """An empty spool. Its file has no name, so nothing is left behind however the process ends."""
    with tempfile.TemporaryFile(buffering=0) as file:
        yield Spool(file)
