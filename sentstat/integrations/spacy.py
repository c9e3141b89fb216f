"""The spaCy component `sentstat`. It sets `doc._.sentstat` to the document's vector.

With `hooks`, `.vector` and `.similarity` of a document and its spans and tokens are sentstat's too.
spaCy keeps hooks neither in a saved document nor across processes.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from sentstat.arrays import Floats
from sentstat.errors import needs_extra

with needs_extra("spacy"):
    from spacy.language import Language
    from spacy.tokens import Doc


class SentstatComponent:
    def __init__(self, model: str | None, hooks: bool) -> None:
        from sentstat.integrations.model import as_encoder

        self._encoder, self._hooks = as_encoder(model), hooks
        Doc.set_extension("sentstat", default=None, force=True)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        stream = iter(docs)
        while batch := list(islice(stream, batch_size)):
            vectors = self._encoder.encode([doc.text for doc in batch])
            for doc, vector in zip(batch, vectors, strict=True):
                doc._.sentstat = vector.copy()  # A view would keep the whole batch alive.
                if self._hooks:
                    for hooks in (doc.user_hooks, doc.user_span_hooks, doc.user_token_hooks):
                        hooks.update(
                            vector=self._vector,
                            similarity=self._similarity,
                            has_vector=self._has_vector,
                        )
                yield doc

    def _vector(self, text: Any) -> Floats:
        return self._encoder.encode(text.text)[0]

    def _has_vector(self, text: Any) -> bool:
        return bool(self._vector(text).any())

    def _similarity(self, a: Any, b: Any) -> float:
        return float(self._encoder.similarity_pairwise(a.text, b.text)[0])


@Language.factory("sentstat", default_config={"model": None, "hooks": False})
def make_component(nlp: Language, name: str, model: str | None, hooks: bool) -> SentstatComponent:
    return SentstatComponent(model, hooks)
