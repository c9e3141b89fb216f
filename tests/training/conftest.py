import numpy as np
import pytest

TOPICS = [
    ["cat", "cats", "dog", "puppy", "horse", "rabbit", "runs", "sleeps"],
    ["bank", "money", "loan", "price", "market", "trade", "pays", "rises"],
    ["rain", "storm", "cloud", "wind", "snow", "thunder", "falls", "blows"],
]
COMMON = ["the", "a", "and", "not", "7"]


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A folder with `vectors.txt` in GloVe's format and `corpus.txt`, 300 sentences on three topics."""
    folder, random = tmp_path_factory.mktemp("world"), np.random.default_rng(0)
    lines = []
    for words in [*TOPICS, COMMON]:
        centre = random.normal(size=12)
        for word in words:
            lines.append(
                " ".join([word, *map(str, (centre + 0.5 * random.normal(size=12)).round(4))])
            )
    (folder / "vectors.txt").write_text("\n".join(lines) + "\n")
    sentences = [
        " ".join(["The", *random.choice(TOPICS[index % 3], 4, replace=False), f"and item{index}."])
        for index in range(300)
    ]
    paragraphs = (" ".join(sentences[start : start + 3]) for start in range(0, 300, 3))
    (folder / "corpus.txt").write_text("\n\n".join(paragraphs))
    return folder
