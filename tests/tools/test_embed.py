import gzip
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentstat import Encoder, SentstatError, Source, load_posteriors
from sentstat.corpus import lines

LINES = ["A café in Zürich.", "", "one\u2028row\x85still\fthe\0same", "?!", "It’s the last line"]
TEXT = "\n".join(LINES)
COMMAND = [sys.executable, "-m", "sentstat"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT.encode()),
        ("a.txt", TEXT.encode() + b"\n"),
        ("a.TXT", TEXT.replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n"),
        ("a.txt", TEXT.replace("\n", "\r").encode() + b"\r"),
        ("a.txt", TEXT.replace("\n", "\r\n").encode("utf-16")),
        ("a.txt", b"\xfe\xff" + TEXT.encode("utf-16-be")),
        ("a.txt.gz", gzip.compress(TEXT.encode())),
        ("a", TEXT.encode()),
    ],
)
def test_a_row_for_each_line_however_the_file_was_saved(cli, encoder, name, content):
    Path(name).write_bytes(content)
    result = cli("embed", name)
    np.testing.assert_array_equal(np.load("a.embeddings.npy"), encoder.encode(LINES))
    assert result.out == (
        f"Wrote 5 x 384 embeddings of the plain lines of {name}"
        + " (for a table, pass --format)" * (name == "a")
        + f" to a.embeddings.npy (model {encoder.fingerprint}); "
        "rows of zeros for lines with no words: 2\n"
    )


@given(st.text("a\r\né\u2028", max_size=30), st.integers(1, 7))
def test_lines_are_pythons_wherever_the_chunks_end(tmp_path_factory, text, size):
    path = tmp_path_factory.getbasetemp() / "chunked.txt"
    path.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_CHUNK", size)
        read = [line for chunk in lines.Lines(path, Source(path), "", False) for line in chunk]
    assert read == [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]


def test_a_long_file_keeps_its_order_and_its_posteriors(cli, encoder):
    texts = [f"line {number} " * (number % 20) for number in range(20_000)]
    Path("a.txt").write_text("\n".join(texts))
    assert cli("embed", "a.txt", "-o", "b.npy", "--posteriors", "p.safetensors").status == 0
    np.testing.assert_array_equal(np.load("b.npy"), encoder.encode(texts))
    saved, exact = load_posteriors("p.safetensors", encoder), encoder.posterior(texts)
    np.testing.assert_allclose(saved.mean, exact.mean, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(saved.variance, exact.variance)
    assert Path("p.safetensors").stat().st_size < 0.52 * Path("b.npy").stat().st_size
    with pytest.raises(SentstatError, match=f"was made by model {encoder.fingerprint}"):
        load_posteriors("p.safetensors", Encoder(replace(encoder.model, number_weight=2.0)))


def test_standard_input_needs_an_output(cli, refused, encoder, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(TEXT.encode())))
    )
    assert "-o" in refused("embed", "-")
    cli("embed", "-", "-o", "b.npy")
    np.testing.assert_array_equal(np.load("b.npy"), encoder.encode(LINES))


def test_other_encodings_are_named_by_line_and_can_be_read(cli, refused, encoder):
    Path("a.txt").write_bytes(b"plain\r\n" * 200_000 + "café\n".encode("cp1252"))
    assert "line 200001: not utf-8 text" in refused("embed", "a.txt")
    assert [path.name for path in Path().iterdir()] == ["a.txt"]
    Path("a.txt").write_bytes("café’s\n".encode("cp1252"))
    cli("embed", "a.txt", "--encoding", "windows-1252")
    np.testing.assert_array_equal(np.load("a.embeddings.npy"), encoder.encode("café's"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.txt", "there is no file missing.txt"),
        ("/dev/null -o b.npy", "is empty"),
        ("empty.txt", "empty.txt is empty"),
        ("cut.txt.gz", "is damaged"),
        ("fake.txt.bz2", "is damaged"),
        ("a.txt --encoding utf-16", "utf-16"),
        ("a.txt --encoding klingon", "no encoding called"),
        ("a.txt --model a.txt", "is damaged or is not a sentence model"),
        ("a.txt --model nowhere", "there is no sentence model file"),
        ("a.txt -o nowhere/b.npy", "there is no folder"),
        ("a.txt -o a.txt", "must end in .npy"),
        ("old.npy -o old.npy", "it is also an input"),
        ("empty.txt -o old.npy", "is empty"),
        ("a.txt --posteriors p.npy", "must end in .safetensors"),
        ("a.txt --colour", "No such option"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(refused, arguments, message):
    files = {"a.txt": b"text", "empty.txt": b"", "old.npy": b"old", "fake.txt.bz2": b"text"}
    files["cut.txt.gz"] = gzip.compress(b"text")[:-6]
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert message in refused("embed", *arguments.split())
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_a_line_past_the_limit_is_refused(refused, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 2_000_000)
    Path("a.txt").write_text("short\n" + "long " * 1_000_000)
    assert "line 2: over the limit" in refused("embed", "a.txt")


def test_similarity_prints_the_score_and_both_divergences(cli, encoder):
    a, b = "A dog runs.", "The puppy is running across a wet field."
    assert json.loads(cli("similarity", a, b, "--json").out) == {
        "similarity": encoder.similarity_pairwise(a, b)[0],
        "kl_b_a": encoder.divergence(a, b)[0],
        "kl_a_b": encoder.divergence(b, a)[0],
    }
    assert cli("similarity", a, a).out.startswith("similarity  1.000\n")


def test_help_imports_no_numerical_library():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "embed" in imports.stdout
    assert not any(name in imports.stderr for name in ("numba", "numpy", "torch"))
