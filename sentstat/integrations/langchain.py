"""LangChain's `Embeddings`."""

from sentstat.errors import needs_extra
from sentstat.integrations.model import Model, as_encoder

with needs_extra("langchain"):
    from langchain_core.embeddings import Embeddings


class SentstatEmbeddings(Embeddings):
    """Unit vectors, which suit any store. With `kl`, a store that ranks by inner product ranks by KL."""

    def __init__(self, model: Model = None, *, kl: bool = False) -> None:
        encoder = as_encoder(model)
        self._documents = encoder.document_vectors if kl else encoder.encode
        self._queries = encoder.query_vectors if kl else encoder.encode

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._documents(texts).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self._queries([text])[0].tolist()
