import csv
import gzip
import io
import json
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentstat import SentstatError, Source
from sentstat.corpus import lines
from sentstat.corpus.reader import all_texts, batches

TEXTS = ["A café, in Zürich; nice.", "", 'She said "no"\nand left', "It's the last row"]
ROWS = [[str(number), text, "x"] for number, text in enumerate(TEXTS)]


def read(path, content, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return all_texts(Source(path, **options))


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
        ("a.json", lambda frame, path: frame.to_json(path, orient="records", indent=1)),
        ("a.xlsx", lambda frame, path: frame.to_excel(path)),
        ("a.xlsx", lambda frame, path: frame.to_excel(path, startrow=2, startcol=1, index=False)),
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
        ("a.csv", "Title\n\ntext\nsome words\n", {}, ["some words"]),
        ("a.csv", "Title\ntext\nsome words\n", {"column": "text"}, ["some words"]),
        ("a.csv", "Kunde;Betrag;Anliegen\nAnn;12;sehr gut\n", {}, ["sehr gut"]),
        ("a.csv", "Anliegen\nsehr gut\n", {"header": True}, ["sehr gut"]),
        ("a.json", '[\n {"text": "a"},\n "b", null]', {}, ["a", "b", ""]),
        ("a.json", '{"text": "a"}\n{"text": "b"}', {}, ["a", "b"]),
        ("a.json", '{"data": [{"text": "a"}, {"text": "b"}]}', {}, ["a", "b"]),
        ("a.json", '{"ok": "a b", "data": [{"q": "a"}]}', {"column": "data.q"}, ["a"]),
        ("a.jsonl", '{"by": "A Lee", "d": {"q": "a"}}\n{"d": null}', {"column": "D.Q"}, ["a", ""]),
        ("a.txt.zst", pa.compress(b"a\nb", "zstd", asbytes=True), {}, ["a", "b"]),
        ("a.csv", "# By: x\n# On: y\ntext\nsome words\n", {}, ["some words"]),
        ("a.csv", "Group,,More\nid,text,n\n1,so good,2\n", {}, ["so good"]),
        ("a.csv", "Group,,More\nid,note,n\n1,so very good,2\n", {}, ["so very good"]),
        ("a.csv", "Exported,2024-05-01\ntext,label\nso very good,x\n", {}, ["so very good"]),
        ("a.csv", ",0\n0,so very good\n", {}, ["so very good"]),
        ("a.csv", "Comments\nid,comment\n1,so good\n", {}, ["so good"]),
        ("a.csv", "kind,body\ncomment,so good\ntext,so bad\n", {}, ["so good", "so bad"]),
        ("a.csv", "name,review\nAnn,so good\n", {}, ["so good"]),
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
        ("a.csv", "id,q,a\n1,why so,no idea\n", "--column with one of 'q', 'a'"),
        ("a.csv", "id,title,comment\n1,Card lost,Fine\n", "one of 'title', 'comment'"),
        ("a.jsonl", '{"by": "Ann Lee", "data": {"text": "a b"}}', "one of 'by', 'data.text'"),
        ("a.json", '{"ok": "a b", "data": [{"text": "a"}]}', "one of 'data.text'"),
        ("a.csv", "Lost card\nMy transfer has not arrived at the bank yet\n", "--no-header"),
        ("a.csv", "Thanks\nMy transfer has not arrived\n", "--no-header"),
        ("a.csv", "Thanks,Ann\nMy transfer has not arrived,Bob\n", "--no-header"),
        ("a.csv", "bad product\nreview\ngood value\n", "--no-header"),
        ("a.csv", "bad product\ntext\ngood value\n", "--no-header"),
        ("a.txt", b"%PDF-1.4\n", "is a PDF document"),
        ("a.csv", b"PK\x03\x04....word/document.xml", "is a Word document"),
        ("a.zip", b"PK\x03\x04....a.csv", "is a zip archive"),
        ("a.txt", gzip.compress(b"text"), "is compressed"),
        ("a.bin", np.random.default_rng(0).bytes(4000), "is a binary file"),
        ("a.csv", "text,text\nwhy so,no idea\n", "--column with one of"),
        ("a.csv", "I like it a lot,good\nNot for me,bad\n", "--no-header"),
        ("a.csv", "1,fine\n2,so good\n", "--no-header"),
        ("a.csv", "id,text\n1,fine\n2,well, well\n", "line 3: 3 cells, but 2 columns"),
        ("a.csv", 'id,text\n1,fine\n2,"open\nand on\n', "line 3: a quote is not closed"),
        ("a.csv", "id,text\n", "is empty, but for its header"),
        ("a.csv", "id,kind\n1,x\n2,x\n3,x\n", "no obvious text column"),
        ("a.json", '[{"text": "a"},\n{', "line 2: not JSON"),
        ("a.csv", "\n\n", "is empty"),
        ("a.csv", b"text\nfine\ncaf\xe9\n", "line 3: not utf-8 text"),
        ("a.txt", "plain words\n".encode("utf-16-le"), "--encoding utf-16-le"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not a whole JSON object"),
        ("a.jsonl", '{"text": "a"},{"text": "b"}\n', "line 1: not JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": ["b"]}\n', "row 2: 'text' holds"),
        ("a.jsonl", "[" * 100_000, "line 1"),
        ("a.parquet", "text", "not a Parquet file"),
        ("a.xlsx", "PK", "cannot be read as a workbook"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, name, content, message):
    with pytest.raises(SentstatError, match=message):
        read(tmp_path / name, content)


def test_a_workbook_may_have_a_title_and_several_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in (["Export of May"], [], ["Ticket", "Anliegen"], [1, "sehr gut"], [2], [3, 7]):
        book.active.append(row)
    notes = book.create_sheet("Notes")
    book.save(path)
    assert all_texts(path) == ["sehr gut", "", "7"]
    notes.append(["text"])
    notes.append(["a note"])
    book.save(path)
    with pytest.raises(SentstatError, match="--sheet with one of 'Sheet', 'Notes'"):
        all_texts(path)
    assert all_texts(Source(path, sheet="notes")) == ["a note"]


def test_a_corpus_is_a_path_several_paths_a_folder_or_texts(tmp_path):
    files = {
        "a.csv": "id,text\n1,one\n",
        "b.txt": "two\n",
        "c.txt": "",
        ".d.txt": "x",
        "e.png": "x",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    pq.write_table(pa.table({"data": [{"text": "three"}]}), tmp_path / ".f.parquet")
    assert all_texts(str(tmp_path / "a.csv")) == ["one"]
    assert (
        all_texts([tmp_path / "a.csv", tmp_path / "b.txt"]) == all_texts(tmp_path) == ["one", "two"]
    )
    assert all_texts(Source(tmp_path / ".f.parquet", "data.text")) == ["three"]
    assert all_texts(["a.csv"]) == all_texts(pa.chunked_array([["a.csv"]])) == ["a.csv"]
    (tmp_path / "g.csv").write_text("id,title\n1,so good\n")
    with pytest.raises(SentstatError, match=r"g\.csv has no column 'text'"):
        all_texts(tmp_path)


@pytest.mark.parametrize(
    "command", ["embed", "search dog", "dedupe", "summarize", "plot", "classify --examples b.csv"]
)
def test_the_closing_line_says_what_was_read(cli, monkeypatch, command):
    Path("a.csv").write_text("id,Body\n1,a dog runs\n")
    Path("b.csv").write_text("text,label\ndog,pets\nloan,money\n")
    result = cli(*command.split(), "a.csv")
    assert "column 'Body' of a.csv" in result.out + result.err
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(b"id,Body\n1,dog")))
    )
    output = {"embed": ["-o", "c.npy"], "plot": ["-o", "c.html"]}.get(command, [])
    result = cli(*command.split(), "-", *output)
    assert "plain lines of standard input (for a table, pass --format)" in result.out + result.err


def test_a_column_by_number_does_not_make_data_a_header(tmp_path):
    with pytest.raises(SentstatError, match="--no-header"):
        read(tmp_path / "a.csv", "7,so good\n8,so bad\n", column="2")


@pytest.mark.parametrize(
    ("row", "most"), [("1,a\n", 8192), ('1,"' + "line\n" * 999 + '"\n', 220)], ids=["short", "tall"]
)
def test_batches_stay_small_whatever_the_rows(tmp_path, row, most):
    count = 4_000_000 // len(row)
    (tmp_path / "a.csv").write_text("id,text\n" + row * count)
    sizes = list(map(len, batches(tmp_path / "a.csv")))
    assert (sum(sizes), max(sizes) <= most) == (count, True)


@given(st.lists(st.text('a é,;"\r\n\0', max_size=8), min_size=1, max_size=8), st.integers(3, 40))
def test_any_cells_read_back_wherever_the_chunks_end(tmp_path_factory, texts, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_CHUNK", size)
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
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content[kind])))
    )
    assert cli("embed", "-", "--format", kind, "-o", "b.parquet").status == 0
    assert pq.read_table(Path("b.parquet"))["text"].to_pylist() == TEXTS
