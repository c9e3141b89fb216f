"""The other ways to the encoder, each against `encode` on the same texts."""

from collections import deque

import datasets
import pandas as pd
import pyarrow as pa
import spacy

from benchmarks.common import best_seconds, wikipedia_sentences
from sentstat import Encoder
from sentstat.cli.shell import print_table
from sentstat.integrations.arrow import EmbedColumn
from sentstat.integrations.datasets import embed_dataset
from sentstat.integrations.langchain import SentstatEmbeddings
from sentstat.integrations.mteb import MtebEncoder
from sentstat.integrations.sklearn import SentstatVectorizer
from sentstat.integrations.spacy import SentstatComponent


def report() -> None:
    encoder, texts = Encoder.load(), wikipedia_sentences(100_000, skip=1_000_000)
    datasets.disable_progress_bars()
    column, table = pd.Series(texts), pa.table({"text": texts})
    dataset, docs = datasets.Dataset(table), list(spacy.blank("en").pipe(texts))
    loader = [{"text": texts[at : at + 32]} for at in range(0, len(texts), 32)]
    halves, mteb = (texts[::2], texts[1::2]), MtebEncoder(encoder)
    jobs = {
        "encode": lambda: encoder.encode(texts),
        "posterior": lambda: encoder.posterior(texts),
        "similarity_pairwise": lambda: encoder.similarity_pairwise(*halves),
        "document_vectors": lambda: encoder.document_vectors(texts),
        "scikit-learn, a pandas column": lambda: SentstatVectorizer(encoder).transform(column),
        "MTEB": lambda: mteb.encode(loader),
        "Ray Data, a worker's batch": lambda: EmbedColumn(encoder)(table),
        "datasets.map": lambda: embed_dataset(dataset, model=encoder),
        "spaCy, the component": lambda: deque(SentstatComponent(None, False).pipe(docs), 0),
        "spaCy's floor: doc.text": lambda: [doc.text for doc in docs],
        "LangChain": lambda: SentstatEmbeddings(encoder).embed_documents(texts),
        "LangChain's floor: tolist": encoder.encode(texts).tolist,
    }
    seconds = best_seconds(jobs, 4)
    rows = [
        (n, f"{len(texts) / s:,.0f}", f"{s / seconds['encode']:.1f}x") for n, s in seconds.items()
    ]
    print_table(f"{len(texts):,} sentences", ("", "texts a second", "time / encode's"), rows)
