"""Commands that encode text."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentstat.cli.shell import JsonOption, tell

if TYPE_CHECKING:
    from sentstat.text.encoder import Encoder

ModelOption = Annotated[
    Path | None, typer.Option(help="A model from `sentstat train`. Default: the bundled one.")
]
EncodingOption = Annotated[
    str, typer.Option(help="The encoding of text files that have no byte order mark.")
]


def load_encoder(model: Path | None) -> "Encoder":
    from sentstat.text.encoder import Encoder
    from sentstat.text.native import on_compile

    on_compile(lambda: tell("Compiling the encoder for this CPU; later runs start at once."))
    return Encoder.load(model)


def embed(
    file: Annotated[Path, typer.Argument(help="Text, one a line; - for standard input.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: FILE's stem + .embeddings.npy, beside it."),
    ] = None,
    posteriors: Annotated[
        Path | None, typer.Option(help="Also save the posteriors, to this .safetensors file.")
    ] = None,
    encoding: EncodingOption = "utf-8",
    model: ModelOption = None,
) -> None:
    """Write a unit vector for each line of FILE to a .npy file."""
    from sentstat.files.atomic import check_output
    from sentstat.tools.embed import embed_file

    for target in filter(None, (output, posteriors)):
        check_output(target, filter(None, [model]))
    encoder = load_encoder(model)
    done = embed_file(encoder, file, output, posteriors=posteriors, encoding=encoding)
    also = f" and posteriors to {posteriors}" if posteriors else ""
    zeros = f"; rows of zeros for lines with no words: {done.wordless:,}" if done.wordless else ""
    print(
        f"Wrote {done.rows:,} x {encoder.dimensions} embeddings to {done.output}{also} "
        f"(model {encoder.fingerprint}){zeros}"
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
