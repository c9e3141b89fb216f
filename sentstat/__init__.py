"""Sentence embeddings from a Neural Statistician."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentstat.errors import SentstatError

if TYPE_CHECKING:
    from sentstat.corpus.reader import Corpus as Corpus
    from sentstat.corpus.source import Source as Source
    from sentstat.gaussian import Gaussian as Gaussian
    from sentstat.index.hits import Hit as Hit
    from sentstat.index.index import Index as Index
    from sentstat.storage.posteriors import load_posteriors as load_posteriors
    from sentstat.text.encoder import Encoder as Encoder
    from sentstat.tools.classify import Classifier as Classifier
    from sentstat.tools.classify import classify_file as classify_file
    from sentstat.tools.classify import read_examples as read_examples
    from sentstat.tools.compare import compare as compare
    from sentstat.tools.dedupe import dedupe as dedupe
    from sentstat.tools.dedupe import dedupe_file as dedupe_file
    from sentstat.tools.embed import embed_file as embed_file
    from sentstat.tools.explain import explain as explain
    from sentstat.tools.explain import explain_pair as explain_pair
    from sentstat.tools.plot import plot_file as plot_file
    from sentstat.tools.search import search as search
    from sentstat.tools.summarize import summarize as summarize
    from sentstat.tools.topics import topics as topics
    from sentstat.tools.topics import topics_file as topics_file

__version__ = "0.3.0"

# Imported on first use, so that `sentstat --help` and the vision tasks do not wait for Numba.
_EXPORTS = {
    "corpus.reader": ["Corpus"],
    "corpus.source": ["Source"],
    "gaussian": ["Gaussian"],
    "index.hits": ["Hit"],
    "index.index": ["Index"],
    "storage.posteriors": ["load_posteriors"],
    "text.encoder": ["Encoder"],
    "tools.classify": ["Classifier", "classify_file", "read_examples"],
    "tools.compare": ["compare"],
    "tools.dedupe": ["dedupe", "dedupe_file"],
    "tools.embed": ["embed_file"],
    "tools.explain": ["explain", "explain_pair"],
    "tools.plot": ["plot_file"],
    "tools.search": ["search"],
    "tools.summarize": ["summarize"],
    "tools.topics": ["topics", "topics_file"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = ["SentstatError", *_MODULES]


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
