"""The commands that make a model."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sentstat.cli.encoding import ModelOption, load_encoder
from sentstat.cli.reading import PathsArgument
from sentstat.cli.shell import DeviceOption, SeedOption, tell
from sentstat.cli.writing import Output
from sentstat.corpus.passages import Documents
from sentstat.corpus.source import Source
from sentstat.errors import SentstatError, needs_extra
from sentstat.training.recipe import DEFAULT_VECTORS, RECIPES, WIKIPEDIA, Preset

if TYPE_CHECKING:
    from sentstat.adapt.learning import Adapted

ModelOutput = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
_SHOWN_WORDS = 5


def adapt(
    paths: PathsArgument,
    reading: Source,
    output: ModelOutput,
    model: ModelOption = None,
) -> None:
    """Learn the words of your own texts, with no labels, and write a model for --model."""
    from sentstat.adapt import learning

    documents = Documents(replace(reading, path=paths), "Reading")
    target = Output(output, [*documents.paths, model])
    _save(learning.adapt(load_encoder(model), documents), documents, target)


def _save(adapted: "Adapted", documents: Documents, target: Output, more: str = "") -> None:
    assert target.path
    adapted.encoder.model.save(target.path, documents.paths)
    target.close(
        f"Learned {len(adapted.new_words):,} new words from {adapted.texts:,} texts: "
        f"{documents.description}{more}"
    )
    for word in islice(filter(str.isalpha, adapted.new_words), _SHOWN_WORDS):
        target.close(f"  {word}: near {', '.join(adapted.nearest_known(word))}")
    target.close(f"Wrote model {adapted.encoder.fingerprint} to {target}")


def train(
    reading: Source,
    output: ModelOutput,
    corpus: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files of text or tables, folders of them, or Hub data sets as "
            "OWNER/NAME[:CONFIG]. Default: 2 million sentences of Wikipedia, streamed."
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", help="Adapt this model, or `bundled`, and train on from there."),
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
        int | None,
        typer.Option(
            min=0, help="Default: one pass, or 300 with --from. 0 gives the untrained network."
        ),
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
        from sentstat.core import distributed
    if start is not None:
        from sentstat.training.tuning import train_from_model

        if not corpus:
            raise SentstatError("--from needs the files to learn from")
        if (
            sentences
            or exclude
            or (vectors, preset, language) != (DEFAULT_VECTORS, Preset.DEFAULT, "en")
        ):
            raise SentstatError(
                "--vectors, --preset, --language, --sentences and --exclude do not go with --from"
            )
        documents = Documents(replace(reading, path=corpus), "Reading")
        model = None if start == "bundled" else Path(start)
        target = Output(output, [*documents.paths, model])
        tuned = train_from_model(
            load_encoder(model),
            documents,
            steps=steps,
            seed=seed,
            folder=checkpoints,
            device=device,
        )
        kept = f"kept {tuned.share:.0%} of the training's change, which did best on held-out texts"
        unkept = "held-out texts showed no gain from training, so the model is only adapted"
        if distributed.rank() == 0:
            _save(tuned, documents, target, f"; {kept if tuned.share else unkept}")
        return

    with needs_extra("train"):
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
            report=tell if distributed.rank() == 0 else lambda message: None,
        )
    if distributed.rank() == 0:
        trained.model.save(output, spec.files())
        target.close(
            f"Wrote model {trained.model.fingerprint}, trained on {spec.description()}, to {target}; "
            f"the log is in {trained.folder}"
        )
