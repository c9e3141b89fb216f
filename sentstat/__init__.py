"""Sentence embeddings from a Neural Statistician."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentstat.errors import SentstatError

if TYPE_CHECKING:
    from sentstat.corpus.source import Source
    from sentstat.gaussian import Gaussian
    from sentstat.storage.posteriors import load_posteriors
    from sentstat.text.encoder import Encoder

__all__ = ["Encoder", "Gaussian", "SentstatError", "Source", "load_posteriors"]
__version__ = "0.2.0"

# Imported on first use, so that `sentstat --help` and the vision tasks do not wait for Numba.
_MODULES = {
    "Encoder": "text.encoder",
    "Gaussian": "gaussian",
    "Source": "corpus.source",
    "load_posteriors": "storage.posteriors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
