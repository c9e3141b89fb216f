"""A search with no stored index. The corpus streams past once, in flat memory."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from sentstat.corpus.passages import Documents
from sentstat.corpus.reader import Corpus
from sentstat.index.hits import Hit, checked, search_by_kl, search_segments
from sentstat.index.ranking import Ranker
from sentstat.index.segments import Segment, build_segments
from sentstat.index.terms import Analyzer
from sentstat.storage.spool import Spool, spooling
from sentstat.text.encoder import Encoder

__all__ = ["Hit", "search"]


def search(
    encoder: Encoder,
    queries: Corpus,
    corpus: Corpus | Documents,
    k: int = 10,
    *,
    by: str = "hybrid",
) -> list[list[Hit]]:
    """Returns the `k` best rows or passages of a `corpus` for each of the `queries`, best first.

    The corpus may hold documents. A lone string is one query, but as the corpus it is a path. `by` is
    `hybrid`, to rank by words and meaning together, or `kl`, to rank exactly by the `encoder`'s
    `similarity(query, row)`. A text with no words neither finds nor is found.

    Raises `SentstatError` if a named table cannot be read, the files hold no text, `k` is under 1 or
    there is no such ranking.
    """
    asked = checked(queries, k, by)
    documents = corpus if isinstance(corpus, Documents) else Documents(corpus, "Searching")
    if by == "kl":
        return search_by_kl(encoder, asked, documents, documents.files, k)
    analyzer = Analyzer(encoder.model)
    with spooling() as spool, closing(build_segments(encoder, analyzer, documents)) as segments:
        for segment in segments:
            spool.append(vars(segment))
        return search_segments(
            Ranker(encoder, analyzer, _Spooled(spool)), documents.files, asked, k, by
        )


@dataclass(frozen=True)
class _Spooled:
    spool: Spool

    def __iter__(self) -> Iterator[Segment]:
        return (Segment(**arrays) for arrays in self.spool)
