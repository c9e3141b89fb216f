"""The command that trains a model."""

from pathlib import Path
from typing import Annotated

import typer

from sentstat.cli.shell import DeviceOption, SeedOption, tell
from sentstat.cli.writing import Output
from sentstat.corpus.source import Source
from sentstat.errors import needs_extra
from sentstat.training.recipe import DEFAULT_VECTORS, RECIPES, WIKIPEDIA, Preset


def train(
    reading: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    corpus: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files of text or tables, folders of them, or Hub data sets as "
            "OWNER/NAME[:CONFIG]. Default: 2 million sentences of Wikipedia, streamed."
        ),
    ] = None,
    vectors: Annotated[
        str, typer.Option(help="A spaCy pipeline, a file of word vectors or a gensim-data name.")
    ] = DEFAULT_VECTORS,
    preset: Annotated[Preset, typer.Option(help="poster: the poster as written.")] = Preset.DEFAULT,
    language: Annotated[str, typer.Option(help="The ISO 639-1 code of the language.")] = "en",
    sentences: Annotated[
        int | None, typer.Option(min=2, help="Use only the first so many.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(help="Leave out sentences found in this file or folder, such as a test set."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=0, help="Default: one pass. 0 gives the untrained network.")
    ] = None,
    checkpoints: Annotated[
        Path | None,
        typer.Option(help="A folder for checkpoint and metrics. Default: in the cache."),
    ] = None,
    seed: SeedOption = 0,
    device: DeviceOption = None,
) -> None:
    """Train a sentence model without labels. Run the same command again to resume."""
    with needs_extra("train"):
        from sentstat.core import team
        from sentstat.training.corpus import CorpusSpec
        from sentstat.training.pipeline import train_from_sources

    spec = CorpusSpec(
        sources=corpus or [WIKIPEDIA.format(language=language)],
        language=language,
        column=reading.column,
        encoding=reading.encoding,
        format=reading.format,
        header=reading.header,
        sheet=reading.sheet,
        limit=sentences or (None if corpus else 2_000_000),
        exclude=exclude or [],
    )
    target = Output(output, [Path(vectors), *spec.files(), *spec.excluded_files()])
    with needs_extra("train"):
        trained = train_from_sources(
            spec,
            vectors,
            RECIPES[preset],
            steps=steps,
            seed=seed,
            folder=checkpoints,
            device=device,
            report=tell if team.rank() == 0 else lambda message: None,
        )
    if team.rank() == 0:
        trained.model.save(output, spec.files())
        target.close(
            f"Wrote model {trained.model.fingerprint}, trained on {spec.description()}, to {target}; "
            f"the log is in {trained.folder}"
        )
