"""Commands that encode text."""

import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentstat.cli.reading import FilesArgument
from sentstat.cli.shell import JsonOption, print_table, tell
from sentstat.cli.writing import Output
from sentstat.corpus.source import Kind, Source

if TYPE_CHECKING:
    from sentstat.text.encoder import Encoder
    from sentstat.tools.explain import Word

ModelOption = Annotated[
    Path | None,
    typer.Option(help="A model from `sentstat adapt` or `train`. Default: the bundled one."),
]


@cache
def announce_compiling() -> None:
    """Say why the command waits, if it has to compile."""
    from sentstat.jit import on_compile

    on_compile(
        lambda: tell(
            "Compiling for this CPU, which may take half a minute; later runs start at once."
        )
    )


def load_encoder(model: Path | None) -> "Encoder":
    from sentstat.text.encoder import Encoder

    announce_compiling()
    return Encoder.load(model)


def embed(
    files: FilesArgument,
    reading: Source,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .npy file, or .parquet or .jsonl with FILE's columns. Default: FILE's stem + "
            ".embeddings.npy, beside it.",
        ),
    ] = None,
    dtype: Annotated[str, typer.Option(help="float32, float16, or int8 (times 127).")] = "float32",
    posteriors: Annotated[
        Path | None, typer.Option(help="Also save the posteriors, to this .safetensors file.")
    ] = None,
    model: ModelOption = None,
) -> None:
    """Write a unit vector for each row of FILE."""
    from sentstat.corpus.reader import default_output, open_corpus
    from sentstat.tools.embed import embed_file

    source = replace(reading, path=files)
    path = output or default_output(source, ".embeddings.npy")
    target, kept = Output(path, [model]), Output(posteriors, [model])
    target.refuse_terminal()
    encoder = load_encoder(model)
    with open_corpus(
        source, label="Embedding", copying=Kind.named_by(path) is Kind.PARQUET
    ) as reader:
        done = embed_file(encoder, reader, path, posteriors=posteriors, dtype=dtype)
    also = f" and posteriors to {kept}" if posteriors else ""
    zeros = f"; rows of zeros for lines with no words: {done.wordless:,}" if done.wordless else ""
    (kept if kept.is_standard else target).close(
        f"Wrote {done.rows:,} x {encoder.dimensions} embeddings of {reader.description} to "
        f"{target}{also} (model {encoder.fingerprint}){zeros}"
    )


def similarity(a: str, b: str, as_json: JsonOption = False, model: ModelOption = None) -> None:
    """Score two texts: 1 for the same words, about 0 for unrelated ones."""
    encoder = load_encoder(model)
    score = float(encoder.similarity_pairwise(a, b)[0])
    forward, backward = encoder.divergence([a, b], [b, a]).tolist()
    if as_json:
        print(json.dumps({"similarity": score, "kl_b_a": forward, "kl_a_b": backward}))
    else:
        print(f"similarity  {score:.3f}")
        print(f"KL(B || A)  {forward:.1f} nats\nKL(A || B)  {backward:.1f} nats")


def explain(
    a: str,
    b: Annotated[str | None, typer.Argument(help="A text to compare A with.")] = None,
    as_json: JsonOption = False,
    model: ModelOption = None,
) -> None:
    """Show a text's words, their weights and how each was read, or which words bring two texts together."""
    from sentstat.tools import explain as tool

    encoder = load_encoder(model)
    if b is None:
        words = tool.explain(encoder, a)
        if as_json:
            keys = ("word", "weight", "known", "how", "read_as", "count")
            print(json.dumps({"words": [{key: getattr(w, key) for key in keys} for w in words]}))
        else:
            rows = [(w.word, f"{w.weight:.2f}", _reading(w)) for w in words]
            print_table(f"Words that count: {len(words)}", ("word", "weight", ""), rows)
        return
    pair = tool.explain_pair(encoder, a, b)
    if as_json:
        print(json.dumps(asdict(pair)))
        return
    for name, side in (("A", pair.a), ("B", pair.b)):
        terms = [
            (
                w.word,
                f"{w.weight:.2f}",
                f"{w.term:+.3f}",
                w.partner or "",
                _reading(w),
            )
            for w in sorted(side, key=lambda word: -(word.term or 0))
        ]
        print_table(name, ("word", "weight", "term", "nearest", ""), terms)
    print(f"remainder   {pair.remainder:+.3f}\nsimilarity  {pair.score:+.3f}")


def _reading(word: "Word") -> str:
    notes = {
        "parts": "unknown; read as its parts: ",
        "unaccented": "unknown; read without accents: ",
        "misspelt": "unknown; read as a misspelling of ",
        "spelt": "unknown; guessed from its spelling",
        "code": "unknown; matches only itself",
    }
    note = notes.get(word.how, "") + " ".join(word.read_as)
    return "; ".join(filter(None, [f"{word.count} times" * (word.count > 1), note]))
