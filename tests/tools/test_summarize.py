from pathlib import Path

import numpy as np

from sentstat.corpus.sample import Sample
from sentstat.gaussian import kl
from sentstat.tools.summarize import summarize


def test_a_summary_beats_the_best_of_100_random_subsets(any_encoder, sentences):
    texts, random = sentences(any_encoder, 400), np.random.default_rng(0)
    chosen = list(summarize(any_encoder, texts, 5).rows)
    subsets = np.array([chosen, *(random.choice(400, 5, replace=False) for _ in range(100))])
    each = any_encoder.statistics(texts)
    whole, parts = (
        any_encoder.model.head(s.union().at_evidence(each.evidence.mean()))
        for s in (each[None], each[subsets])
    )
    assert kl(whole, parts).argmin() == 0


def test_it_covers_the_topics_and_skips_repeats_and_rows_with_no_words(cli, refused):
    Path("a.txt").write_text("A dog runs.\n\n" * 5 + "a dog runs\n?!\n" + "Rates went up.\n" * 4)
    expected = [{"index": 0, "text": "A dog runs."}, {"index": 12, "text": "Rates went up."}]
    assert cli("summarize", "a.txt", "-k", 3, "--json").rows() == expected
    assert "k must be" in refused("summarize", "a.txt", "-k", 0)
    Path("a.txt").write_text("\n?\n")
    assert "no words" in refused("summarize", "a.txt")


def test_a_sample_is_spread_over_the_whole_stream():
    sample, even = Sample(500), np.arange(100) % 2 == 0
    for start in range(0, 10_000, 100):
        sample.offer(start, list(range(start, start + 100)), even)
    rows = sample.rows()
    assert list(rows) == sorted(rows.values())
    assert not any(row % 2 for row in rows)
    np.testing.assert_allclose(np.bincount(np.array(list(rows)) // 2000), 100, atol=30)
