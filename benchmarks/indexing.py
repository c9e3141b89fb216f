"""Building and searching an index beside tantivy and bm25s, at a usual size and ten times that."""

import tempfile
import time
from itertools import chain, islice
from pathlib import Path
from typing import Any

import bm25s
import Stemmer
import tantivy

from benchmarks.commands import save
from benchmarks.common import best_seconds, data_folder, machine, run_python, wikipedia_sentences
from sentstat import Encoder, Index
from sentstat.cli.shell import print_table
from sentstat.corpus.reader import batches
from sentstat.evaluation.retrieval import load_collection

_BM25S = {"stopwords": "en", "stemmer": Stemmer.Stemmer("en"), "show_progress": False}


def paragraphs(count: int) -> list[str]:
    articles = chain.from_iterable(batches(data_folder("wikipedia")))
    return list(
        islice((line for text in articles for line in text.split("\n") if len(line) > 100), count)
    )


def build_tantivy(texts: list[str]) -> Any:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="en_stem", index_option="freq")
    index = tantivy.Index(schema.build())
    writer = index.writer(heap_size=500_000_000, num_threads=2)
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


def build_bm25s(texts: list[str]) -> Any:
    index = bm25s.BM25(backend="numba")
    index.index(bm25s.tokenize(texts, **_BM25S), show_progress=False)
    return index


def beside_peers(encoder: Encoder, texts: list[str], questions: list[str]) -> list[list[str]]:
    started = time.perf_counter()
    sparse, slow = build_bm25s(texts), time.perf_counter() - started
    building = best_seconds(
        {"ours": lambda: Index.build(texts, encoder), "tantivy": lambda: build_tantivy(texts)}, 1
    )
    ours, theirs = Index.build(texts, encoder), build_tantivy(texts)
    searcher = theirs.searcher()

    def ask_bm25s(threads: int) -> None:
        tokens = bm25s.tokenize(questions, return_ids=False, **_BM25S)
        sparse.retrieve(tokens, k=10, n_threads=threads, show_progress=False)

    jobs = {
        "ours": lambda: ours.search(questions),
        "one": lambda: ask_bm25s(1),
        "two": lambda: ask_bm25s(2),
        "tantivy": lambda: [
            searcher.search(theirs.parse_query_lenient(q, ["text"])[0], 10, count=False)
            for q in questions
        ],
    }
    asking = best_seconds(jobs, 2)
    rows = {
        "building": [building["ours"], building["tantivy"], slow],
        f"{len(questions):,} questions": [
            asking["ours"],
            asking["tantivy"],
            min(asking["one"], asking["two"]),
        ],
    }
    return [
        [
            f"{name}, {len(texts):,} paragraphs",
            *(f"{s:.3f}" for s in times),
            f"{min(times[1:]) / times[0]:.2f}x",
        ]
        for name, times in rows.items()
    ]


def stored(scratch: Path, question: str) -> None:
    sentences = wikipedia_sentences(2_000_000)
    save(sentences, scratch / "all.txt")
    save(sentences[:10], scratch / "ten.txt")
    rows = []
    for rounds, *arguments in [
        (3, "embed", "ten.txt"),
        (1, "index", "all.txt", "-o", "a.index"),
        (3, "search", question, "a.index"),
        (3, "search", "zxqv kittenish", "a.index"),
    ]:
        runs = [run_python("-m", "sentstat", *arguments, folder=scratch) for _ in range(rounds)]
        rows.append([" ".join(arguments), "{:.2f} s, {:,.0f} MB".format(*min(runs))])
    print_table(
        f"2 million sentences, in an index of {(scratch / 'a.index').stat().st_size / 1e6:,.0f} MB",
        ("", "cost"),
        rows,
    )


def updating(scratch: Path, encoder: Encoder, texts: list[str]) -> None:
    folder, path = scratch / "notes", scratch / "notes.index"
    folder.mkdir()
    for number in range(10_000):
        (folder / f"{number}.md").write_text(
            "\n\n".join([f"# Note {number}", *texts[5 * number : 5 * number + 5]]), "utf-8"
        )

    def update() -> None:
        (folder / "5000.md").write_text(f"Changed at {time.time()}.")
        index = Index.load(path)
        index.update()
        index.save(path)

    def command() -> float:
        (folder / "5000.md").write_text(f"Changed at {time.time()}.")
        return run_python("-m", "sentstat", "index", folder, "-o", path)[0]

    times = best_seconds(
        {"build": lambda: Index.build(folder, encoder).save(path), "update": update}, 1
    )
    path.unlink()
    rows = {"Python": list(times.values()), "command": [command(), command()]}
    cells = [
        [name, f"{whole:.2f}", f"{one:.2f}", f"{one / whole:.2f}"]
        for name, (whole, one) in rows.items()
    ]
    print_table("10,000 Markdown files, seconds", ("", "building", "one changed", "ratio"), cells)


def main() -> None:
    encoder, texts = Encoder.load(), paragraphs(300_000)
    questions = load_collection(data_folder("retrieval") / "xquad-en").queries[:1000]
    rows = [
        row
        for count in (30_000, 300_000)
        for row in beside_peers(encoder, texts[:count], questions)
    ]
    print_table(
        f"Seconds ({machine()})", ("", "sentstat", "tantivy", "bm25s", "ratio to the best"), rows
    )
    with tempfile.TemporaryDirectory() as scratch:
        stored(Path(scratch), questions[0])
        updating(Path(scratch), encoder, texts)


if __name__ == "__main__":
    main()
