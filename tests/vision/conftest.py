import gzip

import numpy as np
import pytest
from PIL import Image, ImageDraw

SHAPES = {
    "cross": [[(20, 50), (80, 50)], [(50, 20), (50, 80)]],
    "zed": [[(20, 20), (80, 20), (20, 80), (80, 80)]],
    "triangle": [[(50, 15), (85, 80), (15, 80), (50, 15)]],
}


@pytest.fixture(scope="session")
def draw():
    """Draws one of `SHAPES` with an unsteady hand."""

    def make(shape, seed=0, mode="L", paper="white", ink="black", scale=1.0, width=3):
        image = Image.new(mode, (round(130 * scale), round(100 * scale)), paper)
        random = np.random.default_rng(seed)
        for stroke in SHAPES[shape]:
            points = (np.array(stroke) + random.normal(0, 2, (len(stroke), 2))) * scale
            ImageDraw.Draw(image).line(points.ravel().tolist(), ink, width)
        return image

    return make


@pytest.fixture(scope="session")
def small_data(tmp_path_factory, draw):
    """A data folder with tiny stand-ins for Omniglot, MNIST and faces, in their real layouts."""
    root, random = tmp_path_factory.mktemp("data"), np.random.default_rng(0)

    def save(image, name):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / name)

    for shape in SHAPES:
        for seed in range(5):
            save(draw(shape, seed), f"omniglot/images_background/Shapes/{shape}/{seed}.png")
    (root / "mnist").mkdir()
    for split in ("train", "t10k"):
        images = np.stack(
            [draw("zed", n, paper=0, ink=255, width=12).resize((28, 28)) for n in range(20)]
        )
        for name, array in (
            ("images-idx3", images),
            ("labels-idx1", np.arange(20, dtype="u1") % 10),
        ):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (root / f"mnist/{split}-{name}-ubyte.gz").write_bytes(
                gzip.compress(header + array.tobytes())
            )
    for person in range(4):
        for video in (0, 3):
            for frame in range(8, 14):
                # Black but for the central 1/2.2, whose green says who it is and whose blue when.
                pixels = np.zeros((110, 110, 3), np.uint8)
                pixels[22:88, 22:88] = (random.integers(100, 200), 50 + 50 * person, 10 * frame)
                name = f"P_{person}/{video}/aligned_detect_{video}.{frame}.jpg"
                save(Image.fromarray(pixels), f"faces/aligned_images_DB/{name}")
    return root
