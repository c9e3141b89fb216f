import io
import json
import tarfile

import numpy as np
import pytest
from scipy import stats

from sentstat.evaluation.sts import Pairs, evaluate_sts, load_sts
from sentstat.integrations.senteval import SentEvalHooks
from sentstat.storage.downloads import download

SUBSETS = ("answer-answer", "headlines", "plagiarism", "postediting", "question-question")
PAIRS = 'a "dog\tthe dog\nnot\tscored\nred car\tblue car\ncheese\tplanet\n'


def archive(extra=None):
    files = {f"STS/STS16-en-test/STS.input.{name}.txt": PAIRS for name in SUBSETS}
    files |= {f"STS/STS16-en-test/STS.gs.{name}.txt": "5\n\n3\n0\n" for name in SUBSETS}
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for name, text in (files | (extra or {})).items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def test_correlations_agree_with_scipy():
    random = np.random.default_rng(0)
    gold = {size: random.integers(0, 6, size).astype(float) for size in (30, 70)}
    scores = {size: (values + random.normal(size=size)).round() for size, values in gold.items()}
    subsets = {str(size): Pairs([""] * size, [""] * size, values) for size, values in gold.items()}
    result = evaluate_sts(lambda a, b: scores[len(a)], subsets)
    for name, reference in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        small, large = (reference(scores[size], gold[size])[0] for size in gold)
        pooled = reference(np.hstack([*scores.values()]), np.hstack([*gold.values()]))[0]
        expected = {"mean": (small + large) / 2, "wmean": 0.3 * small + 0.7 * large, "all": pooled}
        assert result[name] == pytest.approx(expected)


def test_the_data_is_downloaded_once(cli, server):
    server.body = archive()
    result = json.loads(cli("sts2016", "--json").out)
    assert result["subsets"]["headlines"]["pairs"] == 3
    assert result["spearman"]["all"] == pytest.approx(1)
    assert "Skip-thought" in cli("sts2016").out
    assert server.paths == ["/datasets/princeton-nlp/datasets-for-simcse/resolve/main/senteval.tar"]


@pytest.mark.parametrize(
    "reply",
    [
        {"body": b"<html>Please sign in</html>"},
        {"status": 404},
        {"body": archive()[:5120], "missing": 1000},
        {"body": archive({"../../../escaped": "text"})},
    ],
    ids=["error page", "not found", "cut short", "path outside"],
)
def test_a_failed_download_caches_nothing_and_says_what_to_do(refused, server, reply, tmp_path):
    vars(server).update(reply)
    assert "pass --data or set SENTSTAT_DATA" in refused("sts2016")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_busy_hub_is_asked_again_and_only_it_gets_the_token(cli, server, monkeypatch):
    monkeypatch.setattr("sentstat.storage.downloads._RETRIES", 1)
    monkeypatch.setenv("HF_TOKEN", "secret")
    vars(server).update(body=archive(), busy=1)
    assert cli("sts2016").status == 0
    monkeypatch.setenv("HF_ENDPOINT", f"{server.url}/hub")
    download(f"{server.url}/other", "other", None)
    assert server.tokens == ["Bearer secret", "Bearer secret", None]


def test_a_stalled_download_times_out(refused, server, monkeypatch):
    monkeypatch.setattr("sentstat.storage.downloads._TIMEOUT_SECONDS", 0.1)
    vars(server).update(missing=1000, delay=1)
    assert "timed out" in refused("sts2016")


@pytest.mark.parametrize("depth", range(5))
def test_any_folder_along_the_path_serves_as_data(cli, server, tmp_path, depth):
    with tarfile.open(fileobj=io.BytesIO(archive())) as tar:
        tar.extractall(tmp_path / "root/senteval/downstream", filter="data")
    parts = ["root", "senteval", "downstream", "STS", "STS16-en-test"][: depth + 1]
    assert cli("sts2016", "--data", "/".join(parts)).status == 0
    assert server.paths == []


def test_a_wrong_folder_is_refused_rather_than_replaced(refused, server):
    assert "does not hold senteval/downstream" in refused("sts2016", "--data", ".")
    assert server.paths == []


def test_scores_that_do_not_line_up_are_refused(refused, server):
    server.body = archive({"STS/STS16-en-test/STS.gs.headlines.txt": "5\n3\n"})
    assert "not in SentEval's format" in refused("sts2016")


def test_senteval_hooks_carry_the_posterior_for_sts_only(encoder):
    hooks, batch = SentEvalHooks(encoder), [["a", "dog"], ["the", "small", "puppy"], []]
    rows = hooks.batcher({"current_task": "STS16"}, batch)
    assert hooks.similarity(rows[0], rows[1]) == pytest.approx(
        encoder.similarity_pairwise("a dog", "the small puppy")[0]
    )
    assert hooks.similarity(rows[0], rows[2]) == 0
    np.testing.assert_array_equal(
        hooks.batcher({"current_task": "MR"}, batch[:1]), encoder.encode("a dog")
    )


def test_every_scored_pair_is_read(data):
    sizes = {"STS12": 3108, "STS13": 1500, "STS14": 3750, "STS15": 3000, "STS16": 1186}
    for task, size in (sizes | {"STS-B": 1379, "SICK-R": 4927}).items():
        assert sum(len(pairs.gold) for pairs in load_sts(task, data).values()) == size


def test_the_bundled_model_keeps_its_score(cli, data):
    result = json.loads(cli("sts2016", "--json", "--data", data).out)
    assert result["pearson"]["mean"] >= 0.76
    assert result["spearman"]["all"] >= 0.77
