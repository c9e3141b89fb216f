import csv
import gzip
import io
import json
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentstat import SentstatError, Source
from sentstat.corpus import lines
from sentstat.corpus.reader import read_texts

TEXTS = ["A café, in Zürich; nice.", "", 'She said "no"\nand left', "It's the last row"]
ROWS = [[str(number), text, "x"] for number, text in enumerate(TEXTS)]


def read(path, content, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [text for texts in read_texts(Source(path, **options)) for text in texts]


def written(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("name", ["text", " TEXT ", "Customer feedback"])
@pytest.mark.parametrize(
    "above", [[], [["Export of May"]], [["Export of May", "", ""], ["", "", ""]], [["sep=;"], []]]
)
def test_separators_titles_and_names_make_no_difference(tmp_path, separator, name, above):
    table = written([*above, ["id", name, "kind"], *ROWS], delimiter=separator)
    assert read(tmp_path / "a.csv", table) == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_line_ends_and_gzip_make_no_difference(tmp_path, encoding, end):
    table = written([["id", "text", "kind"], *ROWS], lineterminator=end, quoting=csv.QUOTE_ALL)
    assert read(tmp_path / "a.CSV.gz", gzip.compress(table.encode(encoding))) == TEXTS


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda frame, path: frame.to_csv(path)),
        ("a.csv", lambda frame, path: frame[["body"]].to_csv(path)),
        ("a.csv", lambda frame, path: frame[["body"]].to_csv(path, index=False)),
        ("a.tsv", lambda frame, path: frame.to_csv(path, sep="\t", index=False)),
        ("a.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("a.parquet", lambda frame, path: frame.to_parquet(path)),
        ("a.parquet", lambda frame, path: frame.astype({"body": "category"}).to_parquet(path)),
    ],
)
def test_what_pandas_saves(tmp_path, name, save):
    bodies = [text or None for text in TEXTS]
    save(pd.DataFrame({"id": range(4), "body": bodies, "kind": "x"}), tmp_path / name)
    assert read(tmp_path / name, (tmp_path / name).read_bytes()) == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.csv", "id,text\n1,one\n\n,\n4\n5,five,,\n\n\n", {}, ["one", "", "", "", "five"]),
        (
            "a.csv",
            'text\nYes, no\n\n"a;b"\n"Hi" he said\n',
            {},
            ["Yes, no", "", "a;b", '"Hi" he said'],
        ),
        ("a.csv", "Title\ntext\nsome words\n", {}, ["some words"]),
        ("a.csv", "# By: x\n# On: y\ntext\nsome words\n", {}, ["some words"]),
        ("a.csv", "Group,,More\nid,text,n\n1,so good,2\n", {}, ["so good"]),
        ("a.csv", "Group,,More\nid,note,n\n1,so very good,2\n", {}, ["so very good"]),
        ("a.csv", "Exported,2024-05-01\ntext,label\nso very good,x\n", {}, ["so very good"]),
        ("a.csv", ",0\n0,so very good\n", {}, ["so very good"]),
        ("a.csv", "Comments\nid,comment\n1,so good\n", {}, ["so good"]),
        ("a.csv", "kind,body\ncomment,so good\ntext,so bad\n", {}, ["so good", "so bad"]),
        ("a.csv", "name,review\nAnn Lee,so good\n", {}, ["so good"]),
        ("a.csv", "q,a\nwhy so,no idea\n", {"column": "A"}, ["no idea"]),
        ("a.csv", "why so,no idea\n", {"column": "2", "header": False}, ["no idea"]),
        ("a.csv", "Hi, you\nso long\n", {"header": False}, ["Hi, you", "so long"]),
        ("a.tsv", 'text\tn\n"Open\t1\n"A" b\t2\nshut"\t3\n', {}, ['"Open', '"A" b', 'shut"']),
        ("a.tsv", 'text\tn\n"Open\t1\nshut"\t2\n', {}, ['"Open', 'shut"']),
        ("a.txt", "id\tnote\r\n1\tso good\r\n".encode("utf-16"), {"column": "note"}, ["so good"]),
        (
            "a.jsonl",
            '{"text":"a"}\n\n{"Text":"b"}\n{"text":7}\n{}\n"c"\n\n',
            {},
            ["a", "", "b", "7", "", "c"],
        ),
        ("a.data", '{"text": "a\\ud800", "n": NaN}', {"format": "jsonl"}, ["a\ud800"]),
    ],
)
def test_untidy_files(tmp_path, name, content, options, expected):
    assert read(tmp_path / name, content, **options) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "q,a\nwhy so,no idea\n", "--column with one of 'q', 'a'"),
        ("a.csv", "text,text\nwhy so,no idea\n", "--column with one of"),
        ("a.csv", "I like it a lot,good\nNot for me,bad\n", "--no-header"),
        ("a.csv", "1,fine\n2,so good\n", "--no-header"),
        ("a.csv", "id,text\n1,fine\n2,well, well\n", "line 3: 3 cells, but 2 columns"),
        ("a.csv", 'id,text\n1,fine\n2,"open\nand on\n', "line 3: a quote is not closed"),
        ("a.csv", "id,text\n", "is empty, but for its header"),
        ("a.csv", "id,kind\n1,x\n2,x\n3,x\n", "no obvious text column"),
        ("a.json", '[{"text": "a"}]', "a JSON array"),
        ("a.csv", "\n\n", "is empty"),
        ("a.csv", b"text\nfine\ncaf\xe9\n", "line 3: not utf-8 text"),
        ("a.txt", "plain words\n".encode("utf-16-le"), "--encoding utf-16-le"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not a whole JSON object"),
        ("a.jsonl", '{"text": "a"},{"text": "b"}\n', "line 1: not a whole JSON object"),
        ("a.jsonl", '{"text": "a"}\n{"text": ["b"]}\n', "row 2: 'text' holds"),
        ("a.jsonl", "[" * 100_000, "line 1"),
        ("a.parquet", "text", "not a Parquet file"),
        ("a.xlsx", "PK", "save it as CSV"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, name, content, message):
    with pytest.raises(SentstatError, match=message):
        read(tmp_path / name, content)


def test_a_column_by_number_does_not_make_data_a_header(tmp_path):
    with pytest.raises(SentstatError, match="--no-header"):
        read(tmp_path / "a.csv", "7,so good\n8,so bad\n", column="2")


@pytest.mark.parametrize(
    ("row", "most"), [("1,a\n", 8192), ('1,"' + "line\n" * 999 + '"\n', 220)], ids=["short", "tall"]
)
def test_batches_stay_small_whatever_the_rows(tmp_path, row, most):
    count = 4_000_000 // len(row)
    (tmp_path / "a.csv").write_text("id,text\n" + row * count)
    sizes = list(map(len, read_texts(tmp_path / "a.csv")))
    assert (sum(sizes), max(sizes) <= most) == (count, True)


@given(st.lists(st.text('a é,;"\r\n\0', max_size=8), min_size=1, max_size=8), st.integers(3, 40))
def test_any_cells_read_back_wherever_the_chunks_end(tmp_path_factory, texts, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_CHUNK_BYTES", size)
        patch.setattr("sentstat.corpus.delimited._SAMPLE_LINES", 1)
        table = written([["id", "text"], *enumerate(texts)])
        assert read(tmp_path_factory.getbasetemp() / "cells.csv", table) == texts


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_tables_on_standard_input(cli, monkeypatch, kind):
    pq.write_table(pa.table({"text": TEXTS}), parquet := io.BytesIO())
    content = {
        "csv": written([["text"], *zip(TEXTS)]).encode(),
        "jsonl": "\n".join(json.dumps({"text": text}) for text in TEXTS).encode(),
        "parquet": parquet.getvalue(),
    }
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content[kind])))
    assert cli("embed", "-", "--format", kind, "-o", "b.parquet").status == 0
    assert pq.read_table(Path("b.parquet"))["text"].to_pylist() == TEXTS
