import os
import subprocess
import sys
from pathlib import Path

import docx
import numpy as np
import pytest
import safetensors.numpy
from langchain_core.documents import Document

from sentstat import Encoder, Index, SentstatError, search
from sentstat.corpus import documents
from sentstat.index.index import StaleIndexWarning
from sentstat.integrations.langchain import SentstatRetriever

SMALL = Path(__file__).parent.parent / "stored/sphere-model-2.safetensors"


@pytest.fixture
def notes(cli):
    Path("notes").mkdir()
    Path("notes/build.md").write_text(
        "# Builds\n\nThe build was slow because the cache was cold again.\n"
    )
    Path("notes/pets.txt").write_text("Our cat sleeps.\n\nThe dog barks at night.\n")
    Path("notes/logo.png").write_bytes(b"\x89PNG\r\n")
    return Path("notes")


def test_an_index_gives_what_a_search_does_and_needs_nothing_else(cli, notes):
    assert (
        "2 files; skipped 1 (notes/logo.png is an image)"
        in cli("index", notes, "-o", "n.index").out
    )
    for options in (["--json"], ["--json", "--by", "kl"], []):
        assert (
            cli("search", "dogs", "n.index", *options).out
            == cli("search", "dogs", notes, *options).out
        )
    first = cli("search", "dogs", "n.index", "--json").rows()[0]
    assert (first["path"], first["line"], first["text"]) == (
        "notes/pets.txt",
        3,
        "The dog barks at night.",
    )
    assert cli("search", "dogs", notes, "-k", 1).out.split()[::3] == [
        "notes/pets.txt:3",
        "**dog**",
        "night.",
    ]
    assert sorted(os.listdir()) == ["n.index", "notes"]
    assert safetensors.numpy.load_file("n.index")["segment/0/lines"].tolist() == [1, 1, 3]


def test_an_update_reads_only_what_changed(cli, notes, monkeypatch):
    cli("index", notes, "-o", "n.index", "--model", SMALL)
    (notes / "pets.txt").unlink()
    (notes / "money.txt").write_text("The bank pays.")
    result = cli("search", "cat", "n.index")
    assert "warning: n.index is stale (files: 1 new, 0 changed, 1 gone)" in result.err
    read, original = [], documents.read_document
    monkeypatch.setattr(
        documents, "read_document", lambda *a: read.append(a[0].name) or original(*a)
    )
    assert "1 new, 0 changed, 1 gone" in cli("index", notes, "-o", "n.index").out
    assert read == ["money.txt"]
    result = cli("search", "cat", "n.index")
    assert "stale" not in result.err
    assert "pets" not in result.out
    assert Index.load("n.index").encoder.fingerprint == Encoder.load(SMALL).fingerprint


def test_a_file_that_wanted_an_extra_is_read_once_that_is_installed(notes, monkeypatch):
    document = docx.Document()
    document.add_paragraph("Minutes of the meeting.")
    document.save(notes / "a.docx")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "docx", None)
        index = Index.build(notes)
    assert "[documents]" in index.skipped["notes/a.docx"]
    index.update()
    assert index.search("meeting")[0][0].path == "notes/a.docx"


def test_any_series_of_updates_equals_a_fresh_build(tmp_path, sentences, monkeypatch):
    monkeypatch.setattr("sentstat.index.segments.MOST_ROWS", 8)
    encoder, random, folder = Encoder.load(SMALL), np.random.default_rng(0), tmp_path / "notes"
    folder.mkdir()

    def write(number, seed):
        (folder / f"{number}.txt").write_text("\n\n".join(sentences(encoder, 1 + seed % 7, seed)))

    for number in range(20):
        write(number, number)
    Index.build(folder, encoder).save(tmp_path / "n.index")
    for seed in range(100, 115):
        write(random.integers(30), seed)
        (folder / f"{random.integers(30)}.txt").unlink(missing_ok=True)
        index, queries = Index.load(tmp_path / "n.index"), sentences(encoder, 3, seed)
        index.update()
        index.save(tmp_path / "n.index")
        assert index.search(queries, 200) == search(encoder, queries, folder, 200)


def test_an_index_works_from_another_folder_and_outlives_its_replacement(
    notes, monkeypatch, tmp_path
):
    Index.build(notes).save("n.index")
    monkeypatch.chdir(notes)
    index = Index.load(tmp_path / "n.index")
    assert not index.update()
    earlier = Index.load(tmp_path / "n.index")
    Index.build(["Something else."]).save(tmp_path / "n.index")
    Path("pets.txt").write_text("A parrot.")
    with pytest.warns(StaleIndexWarning, match="1 changed"):
        (hits,) = earlier.search("dog")
    assert (hits[0].text, hits[0].path) == (
        "The dog barks at night.",
        str(tmp_path / "notes/pets.txt"),
    )
    texts = Index.load(tmp_path / "n.index")
    assert (bool(texts.update()), len(texts)) == (False, 1)


def test_an_index_is_private_and_replaces_only_an_index(cli, refused, notes):
    (notes / "pets.txt").chmod(0o600)
    cli("index", notes, "-o", notes / "n.index")
    assert (notes / "n.index").stat().st_mode & 0o777 == 0o600
    assert "stale" not in cli("search", "dog", notes / "n.index").err
    (notes / "pets.txt").chmod(0o644)
    notes.chmod(0o700)
    cli("index", notes, "-o", "outside.index")
    assert Path("outside.index").stat().st_mode & 0o777 == 0o600
    Path("mine.index").write_text("precious")
    assert "not a search index" in refused("index", notes, "-o", "mine.index")
    assert "must end in .index" in refused("index", notes, "-o", "n.txt")
    assert "searched alone" in refused("search", "dog", notes / "n.index", notes)
    Path("empty").mkdir()
    assert "no text in empty" in refused("index", "empty", "-o", "e.index")


def test_damage_is_refused_or_harmless(tmp_path, sentences):
    """A large index is not verified on loading, so its kernels must stay in bounds with any values."""
    encoder, path = Encoder.load(SMALL), tmp_path / "n.index"
    Index.build(sentences(encoder, 3000), encoder).save(path)
    content = path.read_bytes()
    for damaged in (content[:-1], content[:100], content[:-9] + bytes(9)):
        path.write_bytes(damaged)
        with pytest.raises(SentstatError, match="damaged"):
            Index.load(path)
    path.write_bytes(content)
    code = """
import sys, numpy as np, sentstat
from dataclasses import replace
from sentstat.index import ranking, stored
contents, random = stored.load_contents(stored.Path(sys.argv[1])), np.random.default_rng(0)
(segment,) = contents.segments
for ranking.EXACT_ROWS in (0, 50_000):
    for name, array in vars(segment).items():
        noise = np.frombuffer(random.bytes(array.nbytes), array.dtype).reshape(array.shape)
        index = sentstat.Index(replace(contents, segments=[replace(segment, **{name: noise})]))
        index.search(["the cat runs", "zxqv"])
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", code, path], check=True)


def test_a_failed_update_leaves_the_index_as_it_was(cli, notes):
    cli("index", notes, "-o", "n.index")
    before = Path("n.index").read_bytes()
    (notes / "more.txt").write_text("More.")
    limited = ["sh", "-c", 'ulimit -f 4000 && exec "$@"', "sh", sys.executable, "-m", "sentstat"]
    result = subprocess.run(
        [*limited, "index", notes, "-o", "n.index"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (1, "error: n.index: File too large\n")
    assert (Path("n.index").read_bytes(), sorted(os.listdir())) == (before, ["n.index", "notes"])


def test_the_retriever_ranks_as_search_does(encoder, notes):
    found = SentstatRetriever(index=Index.build(notes), k=2).invoke("dogs")
    (hits,) = search(encoder, "dogs", notes, 2)
    assert [(d.page_content, d.metadata["source"]) for d in found] == [
        (h.text, h.path) for h in hits
    ]
    own = [Document("Rates went up."), Document("A dog runs.", id="7", metadata={"kind": "pet"})]
    best = SentstatRetriever.from_documents(own).invoke("puppy")[0]
    assert (best.id, best.metadata["kind"]) == ("7", "pet")
