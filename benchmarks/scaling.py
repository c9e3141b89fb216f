"""Each command at a usual size and at ten times that, and `search` and `dedupe` beside their peers."""

import random
import tempfile
from pathlib import Path

import faiss
import numpy as np
from semhash import SemHash

from benchmarks.commands import save
from benchmarks.common import best_seconds, data_folder, machine, run_python, wikipedia_sentences
from sentstat import Encoder
from sentstat.cli.shell import print_table
from sentstat.tools import DEDUPE_THRESHOLD
from sentstat.tools.confirm import says_the_same
from sentstat.tools.dedupe import dedupe
from sentstat.tools.search import search

_SIZES = (100_000, 1_000_000)


def with_copies(count: int) -> list[str]:
    """Wikipedia's sentences, a tenth of them copies of others with up to three words left out."""
    generator, texts = random.Random(0), wikipedia_sentences(count * 9 // 10, skip=1_000_000)
    for text in generator.sample(texts, count - len(texts)):
        words = text.split()
        dropped = {generator.randrange(len(words)) for _ in range(generator.randint(1, 3))}
        texts.append(" ".join(word for at, word in enumerate(words) if at not in dropped))
    generator.shuffle(texts)
    return texts


def commands(corpora: list[list[str]]) -> None:
    examples = data_folder("banking77") / "train.csv"
    lines = [
        "embed FILE",
        "embed FILE -o out.parquet",
        "embed FILE -o out.jsonl --dtype int8",
        "embed FILE --posteriors p.safetensors",
        "search music FILE",
        "search music FILE --posteriors p.safetensors",
        "search --queries queries.txt FILE",
        "dedupe FILE -o out.txt",
        "classify FILE --examples EXAMPLES --json",
        "summarize FILE -k 10",
        "plot FILE",
    ]
    rows = [[line] for line in lines]
    for texts in corpora:
        with tempfile.TemporaryDirectory() as scratch:
            names = {"FILE": save(texts, Path(scratch, "in.txt")), "EXAMPLES": examples}
            save(wikipedia_sentences(1000), Path(scratch, "queries.txt"))
            for row in rows:
                arguments = [names.get(word, word) for word in row[0].split()]
                rounds = range(2 if len(texts) == _SIZES[0] else 1)
                runs = [
                    run_python("-m", "sentstat", *arguments, folder=Path(scratch)) for _ in rounds
                ]
                row.append("{:.1f} s, {:,.0f} MB".format(*min(runs)))
                for output in Path(scratch).glob("*.npy"):
                    output.unlink()
    print_table(f"Commands ({machine()})", ("", *(f"{len(t):,} lines" for t in corpora)), rows)


def searching(encoder: Encoder, texts: list[str]) -> None:
    queries, index = wikipedia_sentences(1000), faiss.IndexFlatIP(encoder.dimensions)
    index.add(encoder.encode(texts))
    vectors = encoder.encode(queries)
    jobs = {
        "search, 1,000 queries, from text": lambda: search(encoder, queries, texts),
        "FAISS IndexFlatIP, from vectors": lambda: index.search(vectors, 10),
        "search, one query, from text": lambda: search(encoder, queries[:1], texts),
        "encode": lambda: encoder.encode(texts),
    }
    rows = [(name, f"{seconds:.2f}") for name, seconds in best_seconds(jobs, 2).items()]
    print_table(f"The best 10 of {len(texts):,} lines", ("", "seconds"), rows)


def exact_duplicates(encoder: Encoder, texts: list[str]) -> dict[bool, set[int]]:
    """The rows that comparing every pair drops, with and without confirming."""
    queries, documents = encoder.query_vectors(texts), encoder.document_vectors(texts)
    dropped: dict[bool, set[int]] = {True: set(), False: set()}
    for start in range(0, len(texts), 500):
        near = queries[start : start + 500] @ documents[: start + 500].T >= DEDUPE_THRESHOLD
        for at, other in zip(*np.divmod(np.flatnonzero(near), near.shape[1]), strict=True):
            if other < (row := start + at) and queries[other] @ documents[row] >= DEDUPE_THRESHOLD:
                for confirm, rows in dropped.items():
                    if row in rows or other in rows:
                        continue
                    if not confirm or says_the_same(encoder, texts[other], texts[row]):
                        rows.add(row)
    return dropped


def deduplicating(encoder: Encoder, texts: list[str]) -> None:
    vectors = encoder.encode(texts)
    jobs = {
        "dedupe, from text": lambda: dedupe(encoder, texts),
        "dedupe, unconfirmed": lambda: dedupe(encoder, texts, confirm=False),
        "semhash, from vectors": lambda: SemHash.from_embeddings(
            vectors, texts, encoder
        ).self_deduplicate(DEDUPE_THRESHOLD),
    }
    rows = [[name, f"{seconds:.2f}", "", ""] for name, seconds in best_seconds(jobs, 1).items()]
    for row, (confirm, exact) in zip(rows, exact_duplicates(encoder, texts).items(), strict=False):
        keep = dedupe(encoder, texts, confirm=confirm).keep()
        row[2:] = f"{len(exact):,}", f"{100 * np.mean([not keep[index] for index in exact]):.1f}"
    print_table(f"{len(texts):,} lines", ("", "seconds", "exact duplicates", "found, %"), rows)


def main() -> None:
    encoder, corpora = Encoder.load(), [with_copies(count) for count in _SIZES]
    commands(corpora)
    searching(encoder, corpora[1])
    deduplicating(encoder, corpora[0])


if __name__ == "__main__":
    main()
