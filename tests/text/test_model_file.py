from dataclasses import replace

import numpy as np
import pytest

from sentstat import Encoder, SentstatError
from sentstat.storage.tensors import Format
from sentstat.text.model import BUNDLED, MODEL


def test_the_bundled_model_is_small_and_its_fingerprint_is_true(encoder):
    assert BUNDLED.stat().st_size <= 30_000_000
    assert replace(encoder.model).fingerprint == encoder.fingerprint


def test_load_can_insist_on_a_fingerprint(encoder):
    assert Encoder.load(fingerprint=encoder.fingerprint).fingerprint == encoder.fingerprint
    with pytest.raises(SentstatError, match="not f73dcd2627d614e5; load the model that made"):
        Encoder.load(fingerprint="f73dcd2627d614e5")


def test_the_fingerprint_follows_the_weights_and_not_the_provenance(encoder):
    model = encoder.model
    assert replace(model, provenance={"note": 1}).fingerprint == model.fingerprint
    assert replace(model, scales=model.scales * 2).fingerprint != model.fingerprint


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"<html>Not found</html>",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9000] + bytes([content[-9000] ^ 1]) + content[-8999:],
        lambda content: content.replace(b'number_weight\\": 0', b'number_weight\\": 2'),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    (tmp_path / "model").write_bytes(damage(BUNDLED.read_bytes()))
    with pytest.raises(SentstatError, match="is damaged"):
        Encoder.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("table", lambda array: array[:-1]),
        ("table", lambda array: array[:, :3]),
        ("table", lambda array: array.ravel()),
        ("keys", lambda array: array.astype(np.uint32)),
        ("keys", np.zeros_like),
        ("scales", lambda array: array * np.nan),
        ("weights", lambda array: array[:5]),
        ("spelling", lambda array: array[:5]),
        ("edits", lambda array: np.full_like(array, 1 << 19)),
        ("edits", lambda array: array.astype(np.uint8)),
        ("fold/entries", lambda array: array[:-300]),
        ("fold/entries", lambda array: array + np.uint32(1 << 20)),
        ("fold/strings", lambda array: array[:10]),
        ("fold/strings", lambda array: np.full_like(array, ord("\n"))),
        ("head/log_precision", lambda array: np.zeros(5, "f4")),
        ("head/radius", lambda array: array * np.inf),
    ],
)
def test_parts_that_do_not_fit_are_refused_despite_a_good_checksum(name, change, tmp_path):
    arrays, description = MODEL.load(BUNDLED)
    MODEL.save(tmp_path / "model", arrays | {name: change(arrays[name])}, description)
    with pytest.raises(SentstatError, match="do not fit together"):
        Encoder.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("written", "message"),
    [(Format("checkpoint", 1), "is a checkpoint file"), (replace(MODEL, version=99), "upgrade")],
)
def test_another_kind_or_a_newer_version_is_named(written, message, tmp_path):
    written.save(tmp_path / "model", {"x": np.zeros(1)}, {})
    with pytest.raises(SentstatError, match=message):
        Encoder.load(tmp_path / "model")
