"""MNIST, from its four IDX files."""

import gzip
import zlib
from pathlib import Path
from typing import Literal

import numpy as np

from sentstat.arrays import Bytes
from sentstat.errors import SentstatError
from sentstat.storage.downloads import download, find

_MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist"
_MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}


def load_mnist(split: Literal["train", "t10k"], data: Path | None = None) -> tuple[Bytes, Bytes]:
    """Images (n, 28, 28), ink 255 on 0, and labels (n,)."""
    images = _load(f"{split}-images-idx3-ubyte.gz", data)
    labels = _load(f"{split}-labels-idx1-ubyte.gz", data)
    if images.shape != (len(labels), 28, 28):
        raise SentstatError(f"MNIST's {split} images and labels do not belong together")
    return images, labels


def _load(name: str, data: Path | None) -> Bytes:
    relative, url = f"mnist/{name}", f"{_MIRROR}/{name}"
    return _read_idx(find(relative, data) or download(url, relative, f"md5:{_MD5[name]}"))


def _read_idx(path: Path) -> Bytes:
    try:
        content = bytearray(gzip.decompress(path.read_bytes()))
        rank = content[3]
        shape = np.frombuffer(content, ">u4", rank, offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)
    except (gzip.BadGzipFile, EOFError, zlib.error, IndexError, ValueError) as error:
        raise SentstatError(f"{path} is damaged or is not a gzipped IDX file") from error
