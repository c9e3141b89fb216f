import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from sentstat import Encoder, SentstatError
from sentstat.text.table import dequantize, quantize

A = ["A man plays the guitar.", "Rain is expected tomorrow.", "", "zxqv blorp"]
B = ["Someone is playing music on a guitar.", "The dog barked.", "Words.", "?!"]


@pytest.fixture(scope="module")
def many(encoder):
    random = np.random.default_rng(0)
    words = np.array([*encoder.model.words[:3000], "zxqv", "Привет", "1,000", "don't"])
    return [" ".join(random.choice(words, random.integers(0, 30))) for _ in range(5000)]


def test_encode_is_the_posterior_mean_at_unit_length(encoder):
    vectors, mean = encoder.encode(A[:2]), encoder.posterior(A[:2]).mean
    assert (vectors.shape, vectors.dtype) == ((2, encoder.dimensions), np.float32)
    np.testing.assert_allclose(vectors, mean / np.linalg.norm(mean, axis=1)[:, None], atol=1e-6)


def test_divergence_is_the_kl_from_the_second_text_to_the_first(encoder):
    a, b = (encoder.posterior(texts) for texts in (A, B))
    p, q = (Normal(torch.tensor(g.mean), torch.tensor(g.variance).sqrt()) for g in (a, b))
    np.testing.assert_allclose(encoder.divergence(A, B), kl_divergence(q, p).sum(1), rtol=1e-4)
    np.testing.assert_array_equal(encoder.divergence(a, B), encoder.divergence(A, b))


def test_similarity_is_high_for_a_paraphrase_and_near_zero_for_unrelated_text(encoder):
    paraphrase, unrelated = encoder.similarity_pairwise(A[:2], B[:2])
    assert paraphrase > 0.5
    assert abs(unrelated) < 0.2
    assert encoder.similarity_pairwise("the cat sat", "sat, the CAT") == pytest.approx(1, abs=1e-6)


def test_the_similarity_matrix_holds_every_pair(encoder):
    expected = [[encoder.similarity_pairwise(a, b)[0] for b in B[:3]] for a in A]
    np.testing.assert_allclose(encoder.similarity(A, B[:3]), expected, atol=1e-5)
    np.testing.assert_allclose(
        encoder.similarity(encoder.posterior(A)[0], B[:3]), expected[:1], atol=1e-5
    )


@pytest.mark.parametrize("text", ["", "   ", "?! … --", "\0"])
def test_a_text_with_no_words_is_the_prior_and_like_nothing(encoder, text):
    posterior = encoder.posterior([text])
    assert not encoder.encode([text]).any()
    assert not posterior.mean.any()
    assert (posterior.variance == 1).all()
    assert not encoder.similarity([text], [text, "words"]).any()
    assert not encoder.similarity_pairwise(["words", text], [text, text]).any()


def test_variance_falls_as_evidence_grows(encoder):
    words = ["the", "old", "lighthouse", "keeper", "watched", "distant", "ships", "zxqv"]
    variance = encoder.posterior([" ".join(words[:count]) for count in range(9)]).variance
    assert (np.diff(variance, axis=0) < 0).all()


def test_unknown_text_matches_itself_and_no_other(encoder):
    texts = ["zxqv blorp", "Привет мир", "東京に行く", "qqzv wibblorp", "Добрый вечер", "48151623"]
    scores = encoder.similarity(texts, texts)
    np.testing.assert_allclose(scores.diagonal(), 1, atol=1e-5)
    assert (scores[~np.eye(6, dtype=bool)] < 0.25).all()


@pytest.mark.parametrize(
    ("a", "b", "least", "most"),
    [
        ("pasword", "password", 0.85, 0.99),
        ("recieve", "receive", 0.85, 0.99),
        ("getUserName", "get user name", 0.8, 0.99),
        ("getUserName", "get_user_name", 0.8, 0.99),
        ("128GB", "128 GB", 0.8, 0.99),
        ("v3.11.4", "3.11.4", 0.5, 0.99),
        ("v3.11.4", "3.11", 0.4, 0.99),
        ("café naïve", "cafe naive", 0.999, 1.001),
        ("Müllerová", "Mullerova", 0.6, 0.99),
        ("hyperglycosylation", "glycosylation", 0.25, 0.99),
        ("C++", "C#", -1, 0.8),
        ("C", "C#", -1, 0.8),
        ("C", "C++", -1, 0.8),
        ("dưa", "dừa", -1, 0.6),
        ("カラス", "ガラス", -1, 0.6),
        ("ไม่", "ไม้", -1, 0.6),
    ],
)
def test_unknown_words_and_identifiers_are_near_what_they_stand_for(encoder, a, b, least, most):
    assert least < encoder.similarity_pairwise(a, b)[0] < most


def test_the_way_text_is_typed_does_not_change_a_bit(encoder):
    typed = [
        "I don't like John's café",
        "i do n't like john 's cafe\u0301",
        "I\u00a0DON ’T LIKE “JOHN’S” CAFÉ!",
    ]
    assert len({row.tobytes() for row in encoder.encode(typed)}) == 1


def test_the_same_bits_alone_in_a_batch_and_with_any_threads(encoder, many):
    vectors, posterior = encoder.encode(many), encoder.posterior(many)
    for threads in (1, 3):
        other = Encoder(encoder.model, threads=threads)
        np.testing.assert_array_equal(other.encode(many), vectors)
        np.testing.assert_array_equal(other.posterior(many).variance, posterior.variance)
    for index in range(0, len(many), 37):
        alone = encoder.posterior(many[index])
        np.testing.assert_array_equal(encoder.encode(many[index])[0], vectors[index])
        np.testing.assert_array_equal(alone.mean[0], posterior.mean[index])
        np.testing.assert_array_equal(alone.variance[0], posterior.variance[index])


def test_every_word_of_a_very_long_text_counts(encoder):
    numbers = encoder.statistics(" ".join(map(str, range(300_000))))
    assert numbers.evidence[0] == pytest.approx(300_000 * encoder.model.number_weight**2)
    late = "the " * 1_000_000 + "giraffe"
    the, giraffe = encoder.statistics(["the", "giraffe"]).total
    expected = (1 + np.log(1e6)) * the + giraffe
    np.testing.assert_allclose(encoder.statistics(late).total[0], expected, atol=1e-5)
    assert encoder.tokenize(["x" * 1_000_000, "1." * 500_000]).offsets.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "wrap", [tuple, iter, np.array, lambda texts: pd.Series(texts, index=[9, 3, 5, 1])]
)
def test_any_column_of_strings_will_do(encoder, wrap):
    np.testing.assert_array_equal(encoder.encode(wrap(A)), encoder.encode(A))


def test_a_bare_string_is_one_text_and_no_texts_are_no_rows(encoder):
    assert len(encoder.encode("one\ntext")) == len(encoder.posterior("one text")) == 1
    assert encoder.encode([]).shape == encoder.posterior([]).mean.shape == (0, encoder.dimensions)
    assert encoder.similarity([], A).shape == (0, 4)


@pytest.mark.parametrize("bad", [None, float("nan"), b"bytes", ["list"]])
@pytest.mark.parametrize("position", [0, 1, 4321])
def test_an_item_that_is_not_text_is_refused_by_position(encoder, many, bad, position):
    texts = [*many[:position], bad, *many[position:]]
    for method in (encoder.encode, encoder.posterior, lambda t: encoder.divergence(t, t)):
        with pytest.raises(TypeError, match=f"text {position} is"):
            method(texts)


def test_a_gap_in_a_pandas_column_and_a_whole_table_are_refused(encoder):
    with pytest.raises(SentstatError, match="text 1 is"):
        encoder.encode(pd.Series(["a", None]))
    with pytest.raises(SentstatError, match="not DataFrame"):
        encoder.encode(pd.DataFrame({"text": A}))
    with pytest.raises(SentstatError, match="cannot pair 4 texts with 1"):
        encoder.divergence(A, "one")


def test_many_threads_can_share_an_encoder(encoder, many):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(encoder.encode, [many[start::8] for start in range(8)]))
    for start, result in enumerate(results):
        np.testing.assert_array_equal(result, encoder.encode(many[start::8]))


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_worker_processes_give_the_same_result(encoder, many, method):
    expected = encoder.encode(many)
    with multiprocessing.get_context(method).Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(encoder.encode, [many]).get(120), expected)


def test_the_bundled_encoder_travels_without_its_table(encoder):
    assert len(pickle.dumps(encoder)) < 1000


def test_encoding_does_not_import_torch():
    code = "import sys, sentstat; sentstat.Encoder.load().encode('a'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_four_bits_keep_direction_and_length():
    vectors = np.random.default_rng(0).normal(size=(50, 384)).astype(np.float32)
    vectors[0] = 0
    restored = dequantize(*quantize(vectors))
    lengths = np.linalg.norm(vectors, axis=1)
    np.testing.assert_allclose(np.linalg.norm(restored, axis=1), lengths, rtol=1e-5)
    assert ((restored * vectors).sum(1) >= 0.99 * lengths**2).all()


def test_a_wrong_call_says_what_to_call(encoder):
    with pytest.raises(SentstatError, match=r"call Encoder\.load"):
        Encoder("english")
    vectors = encoder.encode(["a dog"])
    with pytest.raises(SentstatError, match="not vectors"):
        encoder.similarity(vectors, vectors)


def test_a_saved_encoder_gives_the_same_vectors_from_an_arrow_column(any_encoder, tmp_path):
    any_encoder.save(tmp_path / "model.safetensors")
    column = pa.table({"t": ["the cat", "a dog"]})["t"]
    np.testing.assert_array_equal(
        Encoder.load(tmp_path / "model.safetensors").encode(column),
        any_encoder.encode(["the cat", "a dog"]),
    )
