import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from sentstat.evaluation.retrieval import Collection, evaluate_retrieval, inner_product_ranker


@pytest.fixture
def folder(cli):
    Path("set/qrels").mkdir(parents=True)
    documents = [
        {"_id": "a", "title": "Dogs", "text": "They bark."},
        {"_id": 7, "text": "Rates rose."},
    ]
    queries = [
        {"_id": n, "text": text} for n, text in enumerate(["a puppy", "a kitten", "unjudged"])
    ]
    for name, rows in (("corpus", documents), ("queries", queries)):
        Path(f"set/{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("set/qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n0\ta\t1\n1\t7\t2\n2\ta\t0\n")
    return Path("set")


def test_ndcg_is_scikit_learns():
    random = np.random.default_rng(0)
    queries, documents = random.normal(size=(2, 30, 8)).astype(np.float32)
    truth = random.integers(3, size=(30, 30))
    grades = [{str(at): grade for at, grade in enumerate(row) if grade} for row in truth]
    names = list(map(str, range(30)))
    rank = inner_product_ranker(lambda texts: queries, lambda texts: documents)
    result = evaluate_retrieval(rank, Collection(names, names, names, grades))
    assert result["ndcg@10"] == pytest.approx(ndcg_score(truth, queries @ documents.T, k=10))
    assert result["recall@100"] == 1


@pytest.mark.parametrize("measure", ["kl", "cosine"])
def test_the_command_scores_the_queries_that_have_an_answer(cli, folder, measure):
    (result,) = cli("evaluate", folder, "--json", "--measure", measure).rows()
    assert (result["queries"], result["documents"], result["mrr@10"]) == (2, 2, 0.75)
    assert result["ndcg@10"] == pytest.approx((1 + 1 / np.log2(3)) / 2)
    assert "0.815" in cli("evaluate", folder).out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n9\ta\t1\n", "queries.jsonl lacks"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n0\tz\t1\n", "marks no document"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n0\ta\tyes\n", "not a number"),
        ("corpus.jsonl", '{"_id": "a", "text": "x"}\n' * 2, "the same _id"),
        ("corpus.jsonl", '{"id": "a", "text": "x"}\n', "no column '_id'"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(refused, folder, name, content, message):
    (folder / name).write_text(content)
    assert message in refused("evaluate", folder)
    assert "BEIR's layout" in refused("evaluate", folder, "--split", "dev")


def test_the_bundled_model_keeps_its_score_and_the_kl_ranks_as_well_as_the_cosine(cli, data):
    folders = [data / "retrieval" / name for name in ("cranfield", "covid-faq")]
    kl, cosine = (
        np.array(
            [row["ndcg@10"] for row in cli("evaluate", *folders, "--json", "--measure", m).rows()]
        )
        for m in ("kl", "cosine")
    )
    assert (cosine > [0.27, 0.57]).all()
    assert (kl > cosine - 0.002).all()
