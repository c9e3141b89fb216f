import gzip
import json
import lzma
import zipfile

import datasets
import numpy as np
import pandas as pd
import pytest
import spacy
from gensim import downloader
from gensim.models import KeyedVectors

from sentstat import SentstatError
from sentstat.training import corpus as corpus_module
from sentstat.training.corpus import CorpusSpec, prepare_corpus
from sentstat.training.documents import is_hub_name
from sentstat.training.vectors import load_vectors

MATRIX = np.float32([[0.5, -1, 2], [1.25, 0, -3]])
GLOVE = "the 0.5 -1 2\ncafé 1.25 0 -3\n"
SENTENCES = ["The café opens at nine.", "Dr. Who arrives a little later!", "It rains all day long."]
DOCUMENTS = [f"Heading.\n\n{SENTENCES[0]} {SENTENCES[1]}", SENTENCES[2]]
JSON_LINES = "".join(json.dumps({"id": 1, "Text": text}) + "\n" for text in DOCUMENTS).encode()


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("glove.2d.txt", "the 1 2\n")
        archive.writestr("glove.3d.txt", GLOVE)


def word2vec_binary(path):
    vectors = KeyedVectors(3)
    vectors.add_vectors(["the", "café"], MATRIX)
    vectors.save_word2vec_format(str(path), binary=True)


def pipeline(path):
    nlp = spacy.blank("en")
    for word, vector in zip(["the", "café"], MATRIX, strict=True):
        nlp.vocab.set_vector(word, vector)
    nlp.to_disk(path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("glove.txt", lambda path: path.write_bytes(GLOVE.encode())),
        ("spaces.txt", lambda path: path.write_bytes((GLOVE + ". . . 1 2 3\n").encode())),
        (
            "windows.txt",
            lambda path: path.write_bytes(GLOVE.replace("\n", "\r\n").encode("utf-8-sig")),
        ),
        (
            "fast.vec",
            lambda path: path.write_bytes(("2 3\n" + GLOVE.replace("\n", " \n")).encode()),
        ),
        ("glove.txt.gz", lambda path: path.write_bytes(gzip.compress(GLOVE.encode()))),
        ("glove.zip", zipped),
        ("word2vec.bin", word2vec_binary),
        ("pipeline", pipeline),
    ],
)
def test_vectors_load_from_every_format(name, write, tmp_path):
    write(tmp_path / name)
    vectors = load_vectors(str(tmp_path / name))
    assert vectors.words == ["the", "café"]
    np.testing.assert_array_equal(vectors.matrix[vectors.rows], MATRIX)


def test_a_gensim_data_name_is_fetched_as_a_file(monkeypatch, tmp_path):
    word2vec_binary(tmp_path / "vectors.gz")
    monkeypatch.setattr(downloader, "load", lambda name, return_path: str(tmp_path / "vectors.gz"))
    assert load_vectors("word2vec-google-news-300").words == ["the", "café"]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("glove_text.50d.txt", (76, 50)),
        ("word2vec_text.10d.txt", (1750, 10)),
        ("word2vec_binary.10d.bin", (2747, 10)),
        ("fasttext.10d.vec", (1762, 10)),
    ],
)
def test_real_vector_files_load_whole(data, name, shape):
    assert load_vectors(str(data / "samples" / name)).matrix.shape == shape


@pytest.mark.parametrize(
    "content", ["", "just some words here\n", GLOVE + "cut 1\n", GLOVE + "cut 1 2\n"]
)
def test_a_file_that_is_not_vectors_is_refused(content, tmp_path):
    (tmp_path / "v.txt").write_text(content, "utf-8")
    with pytest.raises(SentstatError, match=r"v\.txt"):
        load_vectors(str(tmp_path / "v.txt"))


def test_an_odd_line_is_skipped_but_a_cut_file_is_refused(tmp_path):
    lines = ["3 3", "a\x01 1 2 3", "short 1", "b 4 5 6"]
    (tmp_path / "v.vec").write_text("\n".join(lines))
    vectors = load_vectors(str(tmp_path / "v.vec"))
    assert (vectors.words, vectors.skipped) == (["a\x01", "b"], 1)
    (tmp_path / "v.vec").write_text("\n".join([*lines[:2], ""]))
    with pytest.raises(SentstatError, match="cut short, after 1 vectors"):
        load_vectors(str(tmp_path / "v.vec"))


def test_vectors_that_cannot_serve_are_refused_before_any_download(tmp_path, monkeypatch):
    monkeypatch.delattr(downloader, "load")
    for name in ("conceptnet-numberbatch-17-06-300", "word2vec-ruscorpora-300"):
        with pytest.raises(SentstatError, match="carry tags"):
            load_vectors(name)
    (tmp_path / "v.kv").write_bytes(b"\x80\x04")
    with pytest.raises(SentstatError, match="save_word2vec_format"):
        load_vectors(str(tmp_path / "v.kv"))


def test_a_hub_name_may_have_a_dot():
    assert is_hub_name("owner/name.v2")
    assert not is_hub_name("owner/name.csv")


def sentences(*sources, **options):
    corpus = prepare_corpus(CorpusSpec([str(source) for source in sources], **options))
    return [sentence for chunk in corpus.chunks() for sentence in chunk]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.txt", lambda path: path.write_text("\r\n".join(DOCUMENTS), "utf-16")),
        ("a.txt.gz", lambda path: path.write_bytes(gzip.compress("\n".join(DOCUMENTS).encode()))),
        ("a [1].jsonl", lambda path: path.write_bytes(JSON_LINES)),
        (
            "bom.jsonl",
            lambda path: path.write_bytes(b"\xef\xbb\xbf" + JSON_LINES.replace(b"\n", b"\r\n\r\n")),
        ),
        ("a.jsonl.xz", lambda path: path.write_bytes(lzma.compress(JSON_LINES))),
        ("a.parquet", lambda path: pd.DataFrame({"text": [*DOCUMENTS, None]}).to_parquet(path)),
        (
            "a.csv",
            lambda path: pd.DataFrame({"id": [1, 2], "text": DOCUMENTS}).to_csv(path, sep=";"),
        ),
        (
            "wiki_00",
            lambda path: path.write_text(
                "\n".join(['<doc id="1" url="a b c d">', *DOCUMENTS, "</doc>"]), "utf-8"
            ),
        ),
    ],
)
def test_a_corpus_loads_from_every_format_and_from_a_folder(name, write, tmp_path):
    write(tmp_path / name)
    (tmp_path / "README.md").write_text("This file is not part of the corpus.")
    assert sentences(tmp_path / name) == sentences(tmp_path) == SENTENCES


def test_a_hub_data_set_is_streamed_only_as_far_as_the_limit(monkeypatch):
    calls = []

    def load_dataset(path, **options):
        calls.append((path, options))
        endless = lambda: ({"text": DOCUMENTS[0]} for _ in iter(int, 1))  # noqa: E731
        return datasets.IterableDataset.from_generator(endless)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert sentences("wikimedia/wikipedia:20231101.en", limit=4) == 2 * SENTENCES[:2]
    assert calls == [
        ("wikimedia/wikipedia", {"split": "train", "streaming": True, "name": "20231101.en"})
    ]


def test_the_corpus_is_cached_until_its_file_changes(monkeypatch, tmp_path):
    (path := tmp_path / "a.txt").write_text("\n".join(SENTENCES[1:]))
    assert sentences(path) == SENTENCES[1:]
    with monkeypatch.context() as patch:
        patch.setattr(corpus_module, "paragraphs", None)
        assert sentences(path) == SENTENCES[1:]
    path.write_text("\n".join(SENTENCES), "utf-8")
    assert sentences(path) == SENTENCES


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("test.tsv", "4.5\tthe cafe opens at NINE\tanother sentence\n", "utf-8"),
        ("test.txt", "The café opens at nine\r\n", "utf-16"),
        ("test.csv", 'id,a,b\n1,"Another, one","The café opens, at nine"\n', "utf-8-sig"),
        ("test.csv", "1;The café opens, at nine;x\n", "utf-8"),
        ("test.jsonl", '{"q": "x y", "data": {"a": ["The caf\\u00e9 opens at nine"]}}', "utf-8"),
        ("test.json", '{"n": 1, "rows": [{"a": "The café opens at nine"}]}', "utf-8"),
    ],
)
def test_evaluation_text_can_be_left_out(tmp_path, name, content, encoding):
    (tmp_path / "a.txt").write_text("\n".join(SENTENCES), "utf-8")
    (tmp_path / name).write_text(content, encoding)
    assert sentences(tmp_path / "a.txt", exclude=[str(tmp_path / name)]) == SENTENCES[1:]


def test_each_pass_meets_every_sentence_once(world):
    corpus = prepare_corpus(CorpusSpec([str(world / "corpus.txt")]))
    in_order, shuffled = corpus.read(range(300)), corpus.shuffled(0, 300, seed=3)
    assert shuffled != in_order
    assert sorted(shuffled) == sorted(in_order)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "at least two sentences"),
        ("a.jsonl", b'{"body": "so good", "title": "so bad"}\n', "one of 'body', 'title'"),
        ("a.jsonl", b"{not json\n", "line 1"),
        ("a.parquet", b"PAR1", "not a Parquet file"),
    ],
)
def test_a_bad_corpus_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SentstatError, match=message):
        sentences(tmp_path / name)
