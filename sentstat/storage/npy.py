"""A `.npy` matrix written a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sentstat.arrays import Array
from sentstat.storage.atomic import atomic_write


@contextmanager
def appending_npy(
    path: Path, columns: int, dtype: str, inputs: Iterable[Path]
) -> Iterator[Callable[[Array], object]]:
    """Yield a function that appends rows. The file appears when the block succeeds."""
    with atomic_write(path, inputs) as file:

        def write_header(rows: int) -> None:
            # NumPy pads a header so that its length does not depend on the number of rows.
            header = {
                "descr": np.dtype(dtype).str,
                "fortran_order": False,
                "shape": (rows, columns),
            }
            np.lib.format.write_array_header_1_0(file, header)

        write_header(0)
        start = file.tell()
        yield lambda rows: file.write(rows.data)
        count = (file.tell() - start) // (np.dtype(dtype).itemsize * columns)
        file.seek(0)
        write_header(count)
