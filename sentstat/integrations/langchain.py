"""LangChain's `Embeddings` and retriever."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sentstat.errors import needs_extra
from sentstat.index.index import Index
from sentstat.integrations.model import Model, as_encoder
from sentstat.strings import as_list

with needs_extra("langchain"):
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings
    from langchain_core.retrievers import BaseRetriever


class SentstatEmbeddings(Embeddings):
    """LangChain's `Embeddings` by a `model`: unit vectors, which suit any store.

    With `kl`, a store that ranks by inner product ranks by the KL. Stores refuse a vector of zeros, so a
    text with no words gets a fixed one that is near no other.
    """

    def __init__(self, model: Model = None, *, kl: bool = False) -> None:
        encoder = as_encoder(model)
        self._documents = encoder.document_vectors if kl else encoder.encode
        self._queries = encoder.query_vectors if kl else encoder.encode
        self._blank_length = 1e-4 if kl else 1.0

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._as_lists(self._documents(texts))

    def embed_query(self, text: str) -> list[float]:
        return self._as_lists(self._queries([text]))[0]

    def _as_lists(self, vectors: Any) -> list[list[float]]:
        if (blank := ~vectors.any(1)).any():
            signs = (-1.0) ** np.arange(vectors.shape[1])
            vectors[blank] = signs * (self._blank_length / len(signs) ** 0.5)
        return list(vectors.tolist())


class SentstatRetriever(BaseRetriever):
    """A retriever of the `k` best hits of an `index`, as `sentstat search` ranks them.

    Each one's metadata has `score` and `index`, and for a file `source` and `line`. Given the `documents`
    that were indexed, it returns those.
    """

    index: Index
    k: int = 4
    documents: list[Document] | None = None

    @classmethod
    def from_documents(
        cls, documents: Iterable[Document], model: Model = None, k: int = 4
    ) -> "SentstatRetriever":
        """Returns a retriever of the `k` best `documents` by a `model`, with their ids and metadata."""
        documents = list(documents)
        index = Index.build([each.page_content for each in documents], as_encoder(model))
        return cls(index=index, k=k, documents=documents)

    @classmethod
    def from_texts(
        cls, texts: Iterable[str], model: Model = None, k: int = 4
    ) -> "SentstatRetriever":
        """Returns a retriever of the `k` best `texts` by a `model`."""
        return cls(index=Index.build(as_list(texts), as_encoder(model)), k=k)

    def _get_relevant_documents(self, query: str, *, run_manager: Any) -> list[Document]:
        found = []
        for hit in self.index.search([query], self.k)[0]:
            own = self.documents[hit.index] if self.documents else Document(hit.text)
            place = {"source": hit.path, "line": hit.line} if hit.path else {}
            metadata = {"index": hit.index, "score": hit.score} | place | own.metadata
            found.append(own.model_copy(update={"metadata": metadata}))
        return found
