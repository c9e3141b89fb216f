"""Hold the kernel to the plain reference on random input: `fuzz.py COUNT`, with NUMBA_BOUNDSCHECK=1."""

import random
import sys
import unicodedata
from pathlib import Path

import numpy as np
import reference

from sentstat import Encoder
from sentstat.text.pooling import compiled_pool

PIECES = [
    *"abdmnstNTS019+# '’`.,-\n\0\t\u00a0\u0301\u200b\u2028é東ß½ﷺ👍\ud800",
    *("n't", "ca", "wo", "can", "cannot", "'s", "re", "ll"),
    *("getUser", "HTTP", "pasword", "recieve", "crad", "C++", "3.11.", "hahaha", "Zürich", "ガ"),
    *("the", "000", "1,000", "u.s.", "abcdefghijklmnop"),
]


def random_text(generator):
    def piece():
        if generator.random() < 0.9:
            return generator.choice(PIECES)
        return chr(generator.randrange(generator.choice([0x80, 0x3000, 0x20000, 0x110000])))

    return "".join(piece() for _ in range(generator.choice([0, 1, 2, 5, 20, 70])))


def once(text, identifiers):
    distinct = dict(reference.scan(text, identifiers))
    return [unicodedata.normalize("NFC", word) for word in distinct]


def check(encoder, texts):
    for text, words in zip(texts, encoder.tokenize(texts).words(), strict=True):
        assert words == once(text, encoder.model.vocabulary.identifiers), ascii(text[:1000])
    pooled = encoder.statistics(texts)
    total, evidence = reference.statistics(encoder.model, texts[-1])
    np.testing.assert_allclose(pooled.total[-1], total, atol=1e-4, rtol=1e-4)
    np.testing.assert_allclose(pooled.evidence[-1], evidence, rtol=1e-4)


def check_bytes(encoder, raw):
    """The encoder only passes valid UTF-8, but the kernel must not depend on that."""
    size = raw.count(0xFF) + 1
    totals, evidence = np.empty((size, encoder.dimensions), "f4"), np.empty(size, "f4")
    compiled_pool()(raw, encoder._tables.address, totals, evidence)
    assert np.isfinite(totals).all()


def fuzz(encoder, count, seed=0):
    """`count` texts and as many byte strings; then a word of `count` bytes and a line 100 times that."""
    generator = random.Random(seed)
    left = count
    while left > 0:
        texts = [random_text(generator) for _ in range(generator.choice([1, 3, 100]))]
        check(encoder, texts)
        for text in texts:
            raw = text.encode(errors="surrogatepass")
            cut = raw[generator.randrange(4) : generator.randrange(len(raw) + 1)]
            check_bytes(encoder, generator.choice([cut, generator.randbytes(len(raw))]))
        left -= len(texts)

    for piece in ("a", "é", "ﷺ", "1.", "a."):
        check(encoder, [piece * (count // len(piece.encode()))])
    # The line repeats one part, so its counts follow from that part's.
    part = " ! ".join(random_text(generator) for _ in range(300)) + " ! "
    check(encoder, [part * 70])
    times = 100 * count // len(part.encode(errors="replace"))
    assert np.isfinite(encoder.encode(part * times)).all()
    counts = encoder.tokenize([part * times, " ! " + part * 2]).counts
    assert (
        abs(counts[: len(counts) // 2].sum() / counts[len(counts) // 2 :].sum() - times / 2)
        <= times / 100
    )


if __name__ == "__main__":
    fuzz(Encoder.load(), int(sys.argv[1]))
    fuzz(
        Encoder.load(Path(__file__).parents[1] / "stored/sphere-model-1.safetensors"),
        int(sys.argv[1]) // 10,
    )
