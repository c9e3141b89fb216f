"""Each command at a usual size and at ten times that, and `dedupe` beside its peer."""

import random
import string
import tempfile
from pathlib import Path

import numpy as np
from semhash import SemHash

from benchmarks.commands import save
from benchmarks.common import best_seconds, data_folder, machine, run_python, wikipedia_sentences
from sentstat import Encoder
from sentstat.cli.shell import print_table
from sentstat.tools import DEDUPE_THRESHOLD
from sentstat.tools.dedupe import dedupe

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
        "embed FILE -o out.jsonl",
        "embed FILE -o out.jsonl --dtype int8",
        "embed FILE --posteriors p.safetensors",
        "search music FILE",
        "index FILE -o a.index",
        "search music a.index",
        "search --queries queries.txt FILE",
        "dedupe FILE -o out.txt",
        "dedupe templates.txt -o out.txt",
        "classify FILE --examples EXAMPLES --json",
        "adapt FILE -o model.safetensors",
        "topics FILE",
        "compare queries.txt FILE",
        "summarize FILE -k 10",
        "plot FILE",
    ]
    rows = [[line] for line in lines]
    for texts in [corpora[0][:2000], *corpora]:  # The first round compiles, and is not shown.
        with tempfile.TemporaryDirectory() as scratch:
            names = {"FILE": save(texts, Path(scratch, "in.txt")), "EXAMPLES": examples}
            save(wikipedia_sentences(1000), Path(scratch, "queries.txt"))
            save(templates(len(texts)), Path(scratch, "templates.txt"))
            for row in rows:
                arguments = [names.get(word, word) for word in row[0].split()]
                cost = run_python("-m", "sentstat", *arguments, folder=Path(scratch))
                row.append("{:.1f} s, {:,.0f} MB".format(*cost))
                for output in [*Path(scratch).glob("*.npy"), *Path(scratch).glob("out.*")]:
                    output.unlink()
    print_table(
        f"Commands ({machine()})",
        ("", *(f"{len(t):,} lines" for t in corpora)),
        [[name, *costs] for name, _, *costs in rows],
    )


def exact_matches(encoder: Encoder, texts: list[str]) -> set[int]:
    """The rows that match an earlier row when every pair is compared."""
    queries, documents = encoder.query_vectors(texts), encoder.document_vectors(texts)
    rows = set()
    for start in range(0, len(texts), 500):
        near = queries[start : start + 500] @ documents[: start + 500].T >= DEDUPE_THRESHOLD
        for at, other in zip(*np.divmod(np.flatnonzero(near), near.shape[1]), strict=True):
            if other < (row := start + at) and queries[other] @ documents[row] >= DEDUPE_THRESHOLD:
                rows.add(row)
    return rows


def templates(count: int) -> list[str]:
    """Rows that differ only in an identifier made of letters."""
    generator = random.Random(0)
    names = ("".join(generator.choices(string.ascii_lowercase, k=8)) for _ in range(count))
    return [
        f"Your order {name} has been shipped and will arrive within three days" for name in names
    ]


def deduplicating(encoder: Encoder, texts: list[str]) -> None:
    vectors, alike = encoder.encode(texts), templates(len(texts))
    jobs = {
        "dedupe, from text": lambda: dedupe(encoder, texts),
        "dedupe, template rows": lambda: dedupe(encoder, alike),
        "semhash, from vectors": lambda: SemHash.from_embeddings(
            vectors, texts, encoder
        ).self_deduplicate(DEDUPE_THRESHOLD),
    }
    rows = [(name, f"{seconds:.2f}") for name, seconds in best_seconds(jobs, 1).items()]
    print_table(f"{len(texts):,} lines", ("", "seconds"), rows)
    exact, groups = exact_matches(encoder, texts), dedupe(encoder, texts).groups
    found = {row for g in groups for row in [*g.duplicates, *(near.index for near in g.near)]}
    print(f"Reported {len(found & exact) / len(exact):.1%} of the {len(exact):,} rows that match")


def main() -> None:
    encoder, corpora = Encoder.load(), [with_copies(count) for count in _SIZES]
    commands(corpora)
    deduplicating(encoder, corpora[0])


if __name__ == "__main__":
    main()
