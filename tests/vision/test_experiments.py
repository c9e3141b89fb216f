import json
import zipfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from sentstat import SentstatError
from sentstat.core import train
from vision_tasks.experiment import Preset
from vision_tasks.faces import model as faces
from vision_tasks.faces.data import find_sources, load_faces
from vision_tasks.faces.evaluation import own_clip_rate
from vision_tasks.mnist import load_mnist
from vision_tasks.omniglot.model import OMNIGLOT
from vision_tasks.spatial_mnist.model import SPATIAL_MNIST, draw_points
from vision_tasks.synthetic.model import SYNTHETIC, draw_sets


def app(name):
    return import_module(f"vision_tasks.{name}.cli").app


@pytest.fixture
def small_batches(monkeypatch):
    for name in ("omniglot", "spatial_mnist", "faces", "synthetic"):
        settings = import_module(f"vision_tasks.{name}.model").SETTINGS
        for preset in Preset:
            monkeypatch.setitem(settings, preset, replace(settings[preset], sets=3))


@pytest.mark.parametrize("preset", list(Preset))
@pytest.mark.parametrize(
    "experiment", [OMNIGLOT, SPATIAL_MNIST, faces.FACES, SYNTHETIC], ids=lambda e: e.name
)
def test_every_preset_trains_and_its_weights_load(
    cli, small_data, small_batches, experiment, preset
):
    data = [] if experiment is SYNTHETIC else ["--data", small_data]
    result = cli(
        "train", "--preset", preset, "--steps", 2, "-o", "run", *data, app=app(experiment.name)
    )
    assert result.status == 0, result.err
    assert np.isfinite(json.loads(Path("run/metrics.jsonl").read_text())["loss"])
    samples = experiment.load(Path("run")).sample_prior(2, 3, torch.Generator())
    assert samples.shape[:2] == (2, 3)
    assert samples.isfinite().all()


def test_a_convolutional_run_resumes_to_the_same_bits(small_data, small_batches, tmp_path):
    settings = faces.SETTINGS[Preset.DEFAULT].adjusted(steps=4)
    batches = faces.batches(load_faces(find_sources(small_data)).train, settings)

    def run(folder, stop=None):
        def after_step(step):
            if step == stop:
                raise KeyboardInterrupt

        model = faces.FACES.create(settings)
        options = {"device": "cpu", "checkpoint_seconds": 0, "after_step": after_step}
        train(model, batches, settings.objective, settings.schedule, tmp_path / folder, **options)
        return model.state_dict()

    with pytest.raises(KeyboardInterrupt):
        run("killed", stop=3)
    torch.testing.assert_close(run("killed"), run("whole"), rtol=0, atol=0)


@pytest.mark.parametrize("experiment", [OMNIGLOT, SPATIAL_MNIST, SYNTHETIC], ids=lambda e: e.name)
def test_bundled_weights_are_small_and_belong_to_one_experiment(experiment):
    assert experiment.bundled.stat().st_size <= 6_000_000
    with pytest.raises(SentstatError, match=f"is a model for {experiment.name}"):
        faces.FACES.load(experiment.bundled)


def test_synthetic_families_have_the_stated_shapes_means_and_variances():
    samples = draw_sets(40, 5000, torch.Generator().manual_seed(0))
    standard = (samples.values[..., 0] - samples.means[:, None]) / samples.variances[:, None].sqrt()
    references = [
        stats.norm(),
        stats.uniform(-(3**0.5), 12**0.5),
        stats.laplace(0, 0.5**0.5),
        stats.expon(-1),
    ]
    for family, reference in enumerate(references):
        assert (
            stats.kstest(standard[samples.families == family].flatten(), reference.cdf).pvalue
            > 1e-3
        )


def test_the_synthetic_model_tells_the_families_apart(cli):
    assert json.loads(cli("--json", app=app("synthetic")).out)["all"] >= 0.9
    assert Path("figures/synthetic.png").exists()


def test_points_follow_the_ink_with_y_up():
    image = torch.zeros(200, 28, 28, dtype=torch.uint8)
    image[:, 0, 27], image[:, 27, 0] = 240, 80
    points = draw_points(image, torch.Generator().manual_seed(0)).flatten(0, 1)
    top_right, bottom_left = (points >= 13 / 7 - 1e-6).all(1), (points <= -13 / 7 + 1e-6).all(1)
    assert (top_right | bottom_left).all()
    assert top_right.float().mean() == pytest.approx(0.75, abs=0.02)


def test_the_spatial_model_keeps_its_scores(cli, data):
    scores = json.loads(cli("--json", "--data", data, app=app("spatial_mnist")).out)
    assert scores["summary beats 100 random subsets"] >= 0.9
    assert scores["probe reads the digit"] >= 0.9


def test_mnist_is_downloaded_only_if_it_is_whole(server, monkeypatch, small_data):
    monkeypatch.setattr("vision_tasks.mnist._MIRROR", server.url)
    server.body = (small_data / "mnist/t10k-images-idx3-ubyte.gz").read_bytes()[:-20]
    with pytest.raises(SentstatError, match="could not download"):
        load_mnist("t10k")
    assert not any((server.cache / "mnist").iterdir())


def test_the_face_database_is_cropped_ordered_and_split_by_person(small_data):
    found = load_faces(find_sources(small_data))
    people = [
        {round(int(video[0, 1, 0, 0]) / 50) for video in split} for split in vars(found).values()
    ]
    assert sorted(person for split in people for person in split) == [1, 2, 3, 4]
    assert [len(split) for split in vars(found).values()] == [4, 2, 2]
    assert (found.train[0][:, 2, 32, 32].int().diff() > 0).all()


def test_the_folder_above_the_download_gives_each_video_once(small_data, tmp_path):
    for name in ("aligned_images_DB", "frame_images_DB"):
        (tmp_path / "YouTubeFaces" / name).mkdir(parents=True)
    assert find_sources(tmp_path) == [tmp_path / "YouTubeFaces/aligned_images_DB"]


def test_a_prefix_names_the_split_and_other_people_train(small_data, tmp_path):
    frames = sorted((small_data / "faces/aligned_images_DB/P_0/0").iterdir())
    with zipfile.ZipFile(tmp_path / "clips.zip", "w") as archive:
        for person in ("train_1", "test_1", "test_2", "Someone_Else"):
            for number, frame in enumerate(frames):
                archive.write(frame, f"{person}/0/{number}.jpg")
    assert [len(split) for split in vars(load_faces(find_sources(tmp_path))).values()] == [2, 0, 2]


def test_faces_says_what_it_needs_and_trains_when_it_has_it(
    cli, refused, small_data, small_batches, monkeypatch
):
    assert "YouTube Faces Database" in refused(app=app("faces"))
    monkeypatch.setitem(faces.SETTINGS, Preset.DEFAULT, faces.SETTINGS[Preset.DEFAULT].adjusted(3))
    cli("train", "--vae", "--data", small_data, app=app("faces"))
    assert len(json.loads(cli("--json", "--data", small_data, app=app("faces")).out)) == 3
    assert len(list(Path("figures").glob("faces_*.png"))) == 3


def test_the_vae_is_about_as_large_as_the_statistician():
    ours, vae = (
        sum(p.numel() for p in build("default").parameters())
        for build in (faces.build, faces.build_vae)
    )
    assert vae == pytest.approx(ours, rel=0.05)
    assert faces.build_vae("default" + faces.WIDE).size == 118


def test_the_own_clip_rate_is_one_for_copies_and_chance_for_strangers():
    generator = torch.Generator().manual_seed(0)
    sets, strangers = torch.randn(2, 200, 5, 30, generator=generator)
    assert own_clip_rate(sets[:, 2], sets, 20, generator) == 1
    assert own_clip_rate(strangers[:, 0], sets, 20, generator) < 0.1
