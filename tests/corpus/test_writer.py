import csv
import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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


def test_text_in_a_composed_csv_is_never_a_formula(cli):
    Path("examples.csv").write_text("text,label\na dog,=pets\nmoney,@bank\n")
    Path("a.csv").write_text("text,=n\n=dog(1),-5\n+money,-1+cmd\n")
    cli("classify", "a.csv", "--examples", "examples.csv", "-o", "b.csv")
    with Path("b.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row[:3] for row in csv.reader(file)] == [
            ["text", "'=n", "label"],
            ["'=dog(1)", "-5", "'=pets"],
            ["'+money", "'-1+cmd", "'@bank"],
        ]
