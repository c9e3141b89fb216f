import pickle

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import spacy
from langchain_core.vectorstores import InMemoryVectorStore
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import sentstat.integrations.spacy  # noqa: F401
from sentstat.integrations.datasets import embed_dataset
from sentstat.integrations.langchain import SentstatEmbeddings
from sentstat.integrations.sklearn import FewShotClassifier, SentstatVectorizer

TEXTS = ["my dog barks", "the bank took a fee", "a kitten and a puppy", "pay off the bank loan"]
LABELS = ["pets", "money"] * 2


@pytest.mark.parametrize("column", ["text", ["text"]])
def test_the_vectorizer_in_a_pipeline_on_a_data_frame(encoder, column):
    frame = pd.DataFrame({"text": TEXTS, "n": range(4)}, index=[7, 5, 3, 1])
    columns = make_column_transformer((SentstatVectorizer(), column))
    pipeline = clone(make_pipeline(columns, LogisticRegression())).fit(frame, LABELS)
    assert list(pickle.loads(pickle.dumps(pipeline)).predict(frame)) == LABELS
    table = SentstatVectorizer(encoder).set_output(transform="pandas").fit_transform(frame[column])
    np.testing.assert_array_equal(table, encoder.encode(TEXTS))
    assert list(table.index) == [7, 5, 3, 1]


def test_the_classifier_follows_scikit_learns_conventions():
    classifier = clone(FewShotClassifier()).fit(pd.Series(TEXTS), LABELS)
    assert list(classifier.classes_) == ["money", "pets"]
    assert list(classifier.predict(["a cat", "my savings"])) == ["pets", "money"]
    np.testing.assert_allclose(
        classifier.predict_proba(["a cat", ""]), [[0, 1], [0.5, 0.5]], atol=0.05
    )
    assert cross_val_score(classifier, TEXTS, LABELS, cv=2).tolist() == [1, 1]


def test_the_spacy_component_survives_saving_and_workers(encoder, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentstat")
    returned = [doc._.sentstat for doc in nlp.pipe(TEXTS, n_process=2, batch_size=1)]
    np.testing.assert_array_equal(returned, encoder.encode(TEXTS))
    nlp.replace_pipe("sentstat", "sentstat", config={"hooks": True})
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    docs = list(nlp.pipe(TEXTS))
    np.testing.assert_array_equal([doc.vector for doc in docs], encoder.encode(TEXTS))
    np.testing.assert_array_equal(docs[0][1:].vector, encoder.encode("dog barks")[0])
    assert [part.has_vector for part in (docs[0], docs[0][1:], docs[0][1], nlp("?"))] == [
        1,
        1,
        1,
        0,
    ]
    assert docs[0].similarity(docs[2]) == encoder.similarity_pairwise(TEXTS[0], TEXTS[2])[0]


def test_datasets_map_with_processes(encoder):
    dataset = datasets.Dataset.from_dict({"text": [*TEXTS, None], "n": range(5)})
    embedded = embed_dataset(dataset, num_proc=2)
    np.testing.assert_array_equal(list(embedded["embedding"]), encoder.encode([*TEXTS, ""]))
    assert embedded[4]["n"] == 4
    direct = dataset.select(range(4)).map(
        lambda rows: {"v": encoder.encode(rows["text"])}, batched=True, num_proc=2
    )
    np.testing.assert_array_equal(list(direct["v"]), encoder.encode(TEXTS))
    streamed = next(iter(embed_dataset(dataset.to_iterable_dataset())))
    np.testing.assert_array_equal(streamed["embedding"], encoder.encode(TEXTS)[0])


@pytest.mark.parametrize("kl", [False, True])
def test_a_text_with_no_words_can_go_in_a_vector_store(kl):
    embeddings = SentstatEmbeddings(kl=kl)
    store = InMemoryVectorStore.from_texts(["", "?!", *TEXTS], embeddings)
    scores = np.dot(
        embeddings.embed_documents(["", TEXTS[3]]), embeddings.embed_query("a mortgage")
    )
    assert abs(scores[0]) < 0.15 < scores[1]
    assert len(store.similarity_search("...", k=1)) == 1
    assert any(embeddings.embed_query(""))


def test_langchain_retrieves_by_cosine_or_by_kl(encoder):
    store = InMemoryVectorStore.from_texts(TEXTS, SentstatEmbeddings())
    assert store.similarity_search("a mortgage", k=1)[0].page_content == TEXTS[3]
    exact = SentstatEmbeddings(kl=True)
    scores = np.dot(exact.embed_documents(TEXTS), exact.embed_query("a mortgage"))
    np.testing.assert_allclose(scores, encoder.similarity("a mortgage", TEXTS)[0], atol=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_mteb_scores_a_local_task_by_the_cosine(encoder, sentences):
    import mteb

    from sentstat.integrations.mteb import MtebEncoder

    a, b, gold = sentences(encoder, 50), sentences(encoder, 50, seed=1), np.linspace(0, 5, 50)
    task = mteb.get_task("STS16")
    pairs = datasets.Dataset.from_dict({"sentence1": a, "sentence2": b, "score": gold})
    task.dataset, task.data_loaded = datasets.DatasetDict(test=pairs), True
    (result,) = mteb.evaluate(MtebEncoder(), task, cache=None, co2_tracker=False).task_results
    cosines = (encoder.encode(a) * encoder.encode(b)).sum(1)
    assert result.get_score() == pytest.approx(spearmanr(cosines, gold).statistic, abs=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_ray_with_two_workers_gives_the_single_process_result(
    local_ray, encoder, sentences, tmp_path
):
    from sentstat.integrations.ray import embed_parquet

    table = pa.table(
        {"n": range(2000), "text": sentences(encoder, 2000), "shard": [0, 1, 2, 3] * 500}
    )
    (tmp_path / "in").mkdir()
    for shard in range(4):
        pq.write_table(table.slice(500 * shard, 500), tmp_path / f"in/{shard}.parquet")
    embed_parquet(tmp_path / "in", tmp_path / "out")
    with pytest.raises(ValueError, match="already exists"):
        embed_parquet(tmp_path / "in", tmp_path / "in")
    result = pq.read_table(tmp_path / "out").sort_by("n")
    assert result.drop(["embedding"]).equals(table)
    np.testing.assert_array_equal(
        result["embedding"].to_pylist(), encoder.encode(table["text"].to_pylist())
    )
