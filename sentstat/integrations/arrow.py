"""Embedding a column of an Arrow table, which is how `datasets` and Ray Data pass batches."""

from dataclasses import dataclass

import pyarrow as pa

from sentstat.corpus.arrow import as_arrow
from sentstat.corpus.columns import find_column, unused_name
from sentstat.errors import SentstatError
from sentstat.text.encoder import Encoder


@dataclass(frozen=True)
class EmbedColumn:
    """Adds the column `embedding`. A missing text gets zeros."""

    encoder: Encoder
    column: str = "text"

    def __call__(self, table: pa.Table) -> pa.Table:
        values = table[find_column(table.column_names, self.column, "the data")]
        try:
            texts = values.cast(pa.large_string()).fill_null("").to_numpy().tolist()
        except pa.ArrowException as error:
            raise SentstatError(f"column {self.column!r} holds {values.type}, not text") from error
        name = unused_name("embedding", table.column_names)
        return table.append_column(name, as_arrow(self.encoder.encode(texts)))
