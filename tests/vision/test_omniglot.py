import hashlib
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

from sentstat import SentstatError
from sentstat.core import Ragged, Schedule
from vision_tasks.omniglot import data as omniglot_data
from vision_tasks.omniglot.cli import app
from vision_tasks.omniglot.data import Drawings, hold_out_alphabets, omniglot_source, read_drawings
from vision_tasks.omniglot.drawings import (
    SYMMETRIES,
    View,
    distance_field,
    render,
    render_distorted,
)
from vision_tasks.omniglot.episodes import drawing_statistics, few_shot_accuracy
from vision_tasks.omniglot.model import OMNIGLOT, SETTINGS, train


@pytest.fixture
def shapes(small_data):
    return small_data / "omniglot/images_background/Shapes"


@pytest.mark.parametrize(
    "style",
    [
        {"paper": "black", "ink": "white"},
        {"scale": 15, "width": 60},
        {"mode": "1"},
        {"mode": "RGB", "paper": "lightyellow", "ink": "blue"},
        {"mode": "RGBA", "paper": (0, 0, 0, 0), "ink": "black"},
        {"mode": "RGBA", "paper": (255, 255, 255, 0), "ink": "white"},
        {"mode": "I;16", "paper": 60000, "ink": 20000},
    ],
)
def test_pen_paper_and_size_hardly_change_a_drawing(draw, style):
    plain, styled, other = (
        render(distance_field(image)[None])
        for image in (draw("zed"), draw("zed", **style), draw("cross"))
    )
    assert (styled - plain).abs().sum() < 0.2 * (other - plain).abs().sum()


def test_distortions_are_seeded_and_keep_the_ink(draw):
    fields = distance_field(draw("zed")).expand(8, 2, -1, -1, -1)
    first, again = (
        render_distorted(fields[:, :, 0], SYMMETRIES, torch.Generator().manual_seed(0))
        for _ in "12"
    )
    assert torch.equal(first, again)
    assert not torch.equal(first[:, 0], first[:, 1])
    assert first.sum() / render(fields).sum() == pytest.approx(1, abs=0.2)


def test_the_upright_view_loses_the_slant_and_the_ink_view_keeps_a_broad_pen(draw):
    plain, broad = draw("triangle"), draw("triangle", width=14)
    slanted = plain.transform((200, 100), Image.AFFINE, (1, 0.5, -60, 0, 1, 0), fillcolor="white")
    fields = torch.stack([distance_field(image) for image in (plain, slanted, broad)])
    drawn, upright, inked = (
        render(fields, view) for view in (View(), View(upright=True), View(ink=True))
    )
    assert (upright[0] - upright[1]).abs().sum() < 0.4 * (drawn[0] - drawn[1]).abs().sum()
    assert inked[2].sum() > 1.3 * drawn[2].sum()
    assert float(inked[0].sum() / drawn[0].sum()) == pytest.approx(1, abs=0.05)


def test_a_model_of_one_view_is_shown_one_and_its_run_resumes(shapes, tmp_path):
    drawings = read_drawings(shapes)
    earlier = replace(SETTINGS["default"], architecture="default", schedule=Schedule(2))
    network, _ = train(drawings, earlier, tmp_path, "cpu")
    again, _ = train(drawings, SETTINGS["default"], tmp_path, "cpu")
    torch.testing.assert_close(again.state_dict(), network.state_dict())
    assert len(drawing_statistics(OMNIGLOT.load(tmp_path), drawings.fields, turns=1)) == 1
    assert len(drawing_statistics(OMNIGLOT.load(), drawings.fields, turns=1)) == 2


def test_episodes_have_distinct_classes_and_never_query_their_support(shapes):
    model, drawings = OMNIGLOT.load(), read_drawings(shapes)
    statistics = drawing_statistics(model, drawings.fields)
    assert (
        few_shot_accuracy(model, statistics, drawings.labels, ways=3, shots=1, episodes=50).mean
        == 1
    )
    # Each class is now one drawing of each shape, so only a leak from support to query could score.
    mixed = few_shot_accuracy(
        model, statistics, torch.arange(15) % 5, ways=5, shots=1, episodes=200
    )
    assert mixed.mean < 0.25
    with pytest.raises(SentstatError, match="needs 3 classes of 6 drawings"):
        few_shot_accuracy(model, statistics, drawings.labels, ways=3, shots=5)


def test_held_out_alphabets_share_no_character_with_training():
    classes = [f"{alphabet}/character{n}" for alphabet in "abcde" for n in range(2)]
    drawings = Drawings(torch.arange(20), torch.arange(20) // 2, classes, list("x" * 20))
    training, held = hold_out_alphabets(drawings)
    assert held.classes == ["c/character0", "c/character1"]
    assert (held.fields.tolist(), held.labels.tolist()) == ([8, 9, 10, 11], [0, 0, 1, 1])
    assert len(training.fields) == 16


def test_users_drawings_are_classified_and_sampled(cli, draw, shapes):
    Path("mine").mkdir()
    draw("triangle", 9, paper="black", ink="white").save("mine/a.png")
    draw("zed", 9, mode="RGB", scale=4, width=20).save("mine/b.JPG")
    Path("mine/.DS_Store").write_text("")
    lines = cli("classify", "mine", "--examples", shapes, "--json", app=app).out.splitlines()
    assert [json.loads(line) for line in lines] == [
        {"file": "a.png", "label": "triangle"},
        {"file": "b.JPG", "label": "zed"},
    ]
    assert cli("sample", shapes, "-o", "out.png", app=app).status == 0
    assert Image.open("out.png").height == 3 * 60


def test_bad_drawings_get_one_line(refused, draw, shapes):
    Path("empty").mkdir()
    Path("broken.png").write_bytes((shapes / "zed/0.png").read_bytes()[:80])
    Image.new("L", (50, 50), "white").save("blank.png")
    draw("zed").save("good.png")
    assert "no images in empty" in refused("sample", "empty", app=app)
    assert "not a folder or a zip" in refused("sample", "nowhere", app=app)
    assert "broken.png is damaged" in refused("sample", "broken.png", app=app)
    assert "blank.png is blank" in refused("sample", "blank.png", app=app)
    assert "also an input" in refused("sample", "good.png", "-o", "good.png", app=app)
    assert "two or more classes" in refused(
        "classify", "good.png", "--examples", shapes / "zed", app=app
    )
    assert "does not hold omniglot" in refused("--data", "empty", app=app)
    assert "options after `train`" in refused("--data", "empty", "train", app=app)


def test_omniglot_is_downloaded_and_an_error_page_is_not_kept(server, monkeypatch, tmp_path):
    monkeypatch.setattr(omniglot_data, "_REPOSITORY", server.url)
    server.body = b"<html>"
    with pytest.raises(SentstatError, match="not the expected file"):
        omniglot_source("all_runs")
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        archive.writestr("run01/class_labels.txt", "")
    server.body = (tmp_path / "runs.zip").read_bytes()
    with pytest.raises(SentstatError, match="not the expected file"):
        omniglot_source("all_runs")
    monkeypatch.setitem(omniglot_data._MD5, "all_runs", hashlib.md5(server.body).hexdigest())
    assert omniglot_source("all_runs").read_bytes() == server.body
    assert server.paths == ["/one-shot-classification/all_runs.zip"] * 3


def test_samples_of_crowded_characters_are_nearest_to_their_own_input(data):
    images = render(read_drawings(omniglot_source("all_runs", data)).fields)
    crowded = images[images.sum((1, 2, 3)).argsort(descending=True)[:100]]
    samples = OMNIGLOT.load().sample_conditioned(Ragged.of(crowded[:, None]), 1, torch.Generator())
    nearest = torch.cdist(samples.flatten(1), crowded.flatten(1)).argmin(1)
    assert (nearest == torch.arange(100)).float().mean() > 0.9


def test_the_bundled_model_beats_the_paper_on_every_task(cli, data):
    results = json.loads(
        cli("--json", "--episodes", 200, "--turns", 1, "--data", data, app=app).out
    )
    ours = [*results["omniglot"].values(), *results["mnist"].values()]
    paper = [0.981, 0.995, 0.932, 0.981, 0.786, 0.932]
    assert all(a > b for a, b in zip(ours, paper, strict=True))
    assert results["within-alphabet"]["20-way 1-shot"] > 0.9
    assert 0.88 < results["within-alphabet"]["random episodes"] < ours[2]
    assert results["mnist"]["10-way 1-shot"] > 0.87
    assert len(list(Path("figures").iterdir())) == 4
