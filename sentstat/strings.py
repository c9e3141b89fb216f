"""What counts as a list of texts, wherever the Python interface takes one."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from sentstat.errors import SentstatError

Texts: TypeAlias = str | Iterable[str]
"""Any iterable of strings, such as a list or a pandas or Arrow column. A bare string is one text."""


class NotTextError(SentstatError, TypeError):
    """An item among the texts is not a string."""


def as_list(texts: Texts) -> list[str]:
    """The texts in a list, whose items are not checked. Raises `NotTextError` for a table or matrix."""
    if type(texts) is list:
        return texts
    if isinstance(texts, str):
        return [texts]
    if getattr(getattr(texts, "dtype", None), "kind", "") == "f" and getattr(texts, "ndim", 0) > 1:
        raise NotTextError(
            "expected texts or posteriors, not vectors; the cosines of encode's vectors are a @ b.T"
        )
    # Iterating over a table or a mapping gives its column names, which nobody means to encode.
    tabular = isinstance(texts, Mapping) or hasattr(texts, "columns")
    if tabular or isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise NotTextError(f"expected a string or a column of strings, not {type(texts).__name__}")
    if hasattr(texts, "to_pylist"):
        return texts.to_pylist()
    return texts.tolist() if hasattr(texts, "tolist") else list(texts)


def in_blocks(batches: Iterable[list[str]], characters: int = 1 << 20) -> Iterator[list[str]]:
    """The same texts, with each batch that is much longer than `characters` divided."""
    for texts in batches:
        if len(texts) > 1 and sum(map(len, texts)) > 2 * characters:
            yield from in_blocks([texts[: len(texts) // 2], texts[len(texts) // 2 :]], characters)
        elif texts:
            yield texts


def check_texts(texts: Iterable[object], first: int = 0) -> None:
    """Raise `NotTextError` for the first item that is not a string, counting positions from `first`."""
    for position, text in enumerate(texts, first):
        if not isinstance(text, str):
            raise NotTextError(f"text {position} is {text!r:.40}, not a string") from None
