import csv
import datetime
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sentstat.corpus.json_vectors import json_vectors

TEXTS = ["A dog runs.", "", "Rates went up."]


def json_lines(name):
    return [json.loads(line) for line in Path(name).read_text("utf-8").split("\n")[:-1]]


@pytest.mark.parametrize(
    ("dtype", "scale", "error"), [("float32", 1, 0), ("float16", 1, 1e-3), ("int8", 127, 0.5)]
)
def test_every_output_holds_the_vectors_and_the_other_columns(cli, encoder, dtype, scale, error):
    Path("a.csv").write_text("id;text;embedding\n007;A dog runs.;x\n;;\n009;Rates went up.;z\n")
    for name in ("b.npy", "b.parquet", "b.jsonl"):
        assert "of column 'text'" in cli("embed", "a.csv", "-o", name, "--dtype", dtype).out
    vectors = np.load("b.npy")
    assert vectors.dtype == dtype
    np.testing.assert_allclose(vectors, scale * encoder.encode(TEXTS), atol=error)
    for frame in (pd.read_parquet("b.parquet"), pd.DataFrame(json_lines("b.jsonl"))):
        assert (list(frame["id"]), list(frame["embedding"])) == (["007", "", "009"], ["x", "", "z"])
        np.testing.assert_array_equal(np.stack(frame["embedding_2"]).astype(dtype), vectors)
    assert pq.read_schema("b.parquet").metadata[b"sentstat"].decode() == encoder.fingerprint


def test_parquet_keeps_its_types(cli):
    days = [datetime.date(2020, 1, day) for day in (1, 2, 3)]
    table = pa.table({"text": TEXTS, "day": days, "raw": [b"\xff"] * 3, "x": [1.5, np.nan, None]})
    pq.write_table(table, "a.parquet")
    cli("embed", "a.parquet", "-o", "b.parquet")
    assert pq.read_table("b.parquet").drop(["embedding", "x"]).equals(table.drop(["x"]))
    cli("embed", "a.parquet", "-o", "b.jsonl")
    row = json_lines("b.jsonl")[1]
    assert (row["day"], row["raw"], row["x"]) == ("2020-01-02", "/w==", None)


def test_keys_and_types_that_turn_up_late_are_kept(cli):
    rows = [{"text": "a dog", "n": None, "mixed": 1}] * 9000
    rows.append({"text": "a cat", "n": 2.5, "mixed": "x", "late": {"a": [1]}, "big": 10**30})
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli("embed", "a.jsonl", "-o", "b.parquet")
    last = pq.read_table("b.parquet").drop(["embedding"]).to_pylist()[-1]
    assert last == rows[-1] | {"mixed": '"x"', "big": str(10**30)}
    cli("embed", "a.jsonl", "-o", "b.jsonl", "--dtype", "int8")
    assert json_lines("b.jsonl")[-1] | {"embedding": 0} == rows[-1] | {"embedding": 0}


def labelled(cli, name, output):
    Path("examples.csv").write_text("text,label\na dog,=pets\nmoney,@bank\n")
    assert cli("classify", name, "--examples", "examples.csv", "-o", output).status == 0


def test_text_that_is_brought_into_a_spreadsheet_is_never_a_formula(cli):
    Path("a.jsonl").write_text('{"text": "=dog(1)", "=n": "-5"}\n{"text": "+money", "=n": "-1+c"}')
    labelled(cli, "a.jsonl", "b.csv")
    with Path("b.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row[:3] for row in csv.reader(file)] == [
            ["text", "'=n", "label"],
            ["'=dog(1)", "-5", "'=pets"],
            ["'+money", "'-1+c", "'@bank"],
        ]
    labelled(cli, "a.jsonl", "b.xlsx")
    cells = openpyxl.load_workbook("b.xlsx").active[2][:3]
    assert [(c.value, c.data_type) for c in cells] == [
        ("=dog(1)", "s"),
        ("-5", "s"),
        ("=pets", "s"),
    ]


@pytest.mark.parametrize("separator", ",;|")
def test_cells_go_from_csv_to_csv_as_they_were(cli, separator):
    rows = [["", " Text ", "=sum", "n", "n"], ["007", "- a dog", "+44 20", "-12,50", "@ann"]]
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    labelled(cli, "a.csv", "b.csv")
    with Path("b.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.reader(file, delimiter=separator))
    assert [row[:6] for row in written] == [[*rows[0], "label"], [*rows[1], "'=pets"]]


def test_a_workbook_keeps_its_numbers_and_dates(cli):
    days = [datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 2, 3, 4), None]
    frame = pd.DataFrame({"text": ["a dog", "a cat", "A dog."], "n": [1, 2.5, 3], "day": days})
    frame.to_excel("a.xlsx", index=False)
    cli("dedupe", "a.xlsx", "--column", "text", "-o", "b.xlsx")
    pd.testing.assert_frame_equal(pd.read_excel("b.xlsx"), pd.read_excel("a.xlsx")[:2])
    cli("embed", "a.xlsx", "-o", "b.parquet")
    assert pq.read_table("b.parquet")["n"].to_pylist() == [1, 2.5, 3]


def test_several_files_give_one_table_of_all_their_columns(cli):
    Path("a.csv").write_text("id,text\n1,a dog")
    Path("b.jsonl").write_text('{"text": "a cat", "n": 2}\n')
    Path("c.csv").write_text("id,text\n3,a fox\n")
    pq.write_table(pa.table({"text": ["a cow"], "n": [4.5]}), "d.parquet")
    cli("embed", "a.csv", "b.jsonl", "d.parquet", "-o", "all.parquet")
    assert pq.read_table("all.parquet").drop(["embedding"]).to_pydict() == {
        "id": ["1", None, None],
        "text": ["a dog", "a cat", "a cow"],
        "n": [None, 2, 4.5],
    }
    cli("dedupe", "a.csv", "b.jsonl", "-o", "all.csv")
    assert Path("all.csv").read_text("utf-8-sig") == "id,text,n\n1,a dog,\n,a cat,2\n"
    cli("dedupe", "a.csv", "c.csv", "-o", "all.csv")
    assert Path("all.csv").read_text() == "id,text\n1,a dog\n3,a fox\n"


@pytest.mark.parametrize(
    "line", ["topics a.txt", "classify a.txt --examples e.csv", "search --queries a.txt a.txt"]
)
def test_plain_lines_with_new_columns_go_to_standard_output_as_csv(cli, line):
    Path("a.txt").write_text("a dog, barking\na loan\n")
    Path("e.csv").write_text("text,label\ndog,pets\nloan,money\n")
    cli(*line.split(), "-o", "out.csv")
    assert cli(*line.split(), "-o", "-").out.encode() == Path("out.csv").read_bytes()


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_any_column_name_and_cell_reach_json(cli, name):
    rows = [{"100%s": '"%d"\n\\', "text": f"row {number}", "label": ""} for number in range(70)]
    pd.DataFrame(rows).to_csv("a.csv", index=False)
    Path("e.csv").write_text("text,label\ndog,pets\nloan,money\n")
    cli("classify", "a.csv", "--examples", "e.csv", "--closed", "-o", name)
    text = Path(name).read_text()
    read = json.loads(text) if name == "out.json" else list(map(json.loads, text.splitlines()))
    assert [{key: row[key] for key in rows[0]} for row in read] == rows
    assert {row["label_2"] for row in read} <= {"pets", "money"}


def test_vectors_in_json_read_back_exactly():
    bits = np.random.default_rng(0).integers(0x3F800000, size=(300, 100), dtype=np.uint32)
    fractions = bits.view(np.float32) * np.float32([1, -1] * 50)
    powers = np.float32([10.0 ** -np.arange(46)])
    around = np.vstack([powers, np.nextafter(powers, 0), np.nextafter(powers, 1), 0 * powers])
    for vectors in (fractions, around, np.float16(around), np.int8([range(-128, 128)])):
        read = np.array([json.loads(row) for row in json_vectors(vectors)], vectors.dtype)
        np.testing.assert_array_equal(read, vectors)
    assert next(json_vectors(np.int8([[-127, 0, 30]]))) == "[-127,0,30]"


def test_an_output_has_the_format_of_its_name_or_is_refused(cli, refused):
    Path("a.csv").write_text("id,text\n1,a dog\n")
    for name in ("b.json", "b.csv.zst", "b.tsv", "b.parquet"):
        cli("dedupe", "a.csv", "-o", name)
    assert json.loads(Path("b.json").read_text()) == [{"id": "1", "text": "a dog"}]
    assert pa.input_stream("b.csv.zst").read() == b"id,text\n1,a dog\n"
    assert Path("b.tsv").read_text("utf-8-sig") == "id\ttext\n1\ta dog\n"
    assert pq.read_table("b.parquet").to_pylist() == [{"id": "1", "text": "a dog"}]
    assert ".pdf is not written" in refused("dedupe", "a.csv", "-o", "b.pdf")
