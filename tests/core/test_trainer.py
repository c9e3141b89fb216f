import json
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from linear import batches, statistician
from two_processes import fit

from benchmarks import gpu
from sentstat import SentstatError
from sentstat.core import MuonSchedule, Objective, Ragged, Schedule, train
from sentstat.core.checkpoint import CHECKPOINT
from sentstat.core.devices import memory_format
from sentstat.core.loading import prefetched
from sentstat.core.trainer import TrainingStep

OBJECTIVE = Objective(split_weight=0.5, keep=0.5)
SCHEDULE = Schedule(60, 0.01, weight_decay=0.1)


def run(folder, draw=batches, schedule=SCHEDULE, device="cpu", **options):
    model = statistician(layers=2)
    train(model, draw, OBJECTIVE, schedule, folder, device=device, checkpoint_seconds=0, **options)
    return model.state_dict()


def stop_at_55(step):
    if step == 55:
        raise KeyboardInterrupt


def test_a_killed_run_resumes_to_the_same_bits(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "killed", after_step=stop_at_55)
    with (tmp_path / "killed/metrics.jsonl").open("a") as log:
        log.write('{"step": 100}\n{"ste')
    steps = []
    resumed = run(tmp_path / "killed", after_step=steps.append)
    torch.testing.assert_close(resumed, run(tmp_path / "whole"), rtol=0, atol=0)
    assert steps == list(range(55, 61))
    lines = (tmp_path / "killed/metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in lines] == [50, 60]


def test_muon_takes_torchs_steps_with_a_kernel_as_a_matrix():
    generator = torch.Generator().manual_seed(0)
    layer = torch.nn.Conv2d(32, 48, 3).to(memory_format=torch.channels_last)
    matrix, start = torch.nn.Parameter(layer.weight.flatten(1).clone()), layer.weight.clone()
    ours = MuonSchedule(3, weight_decay=0.1).optimizer(layer)
    theirs = torch.optim.Muon([matrix], weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        matrix.grad = torch.randn(matrix.shape, generator=generator)
        layer.weight.grad = torch.empty_like(start).copy_(matrix.grad.view(start.shape))
        ours.step()
        theirs.step()
    assert (layer.weight.flatten(1) - matrix).norm() < 0.05 * (layer.weight - start).norm()


def test_a_muon_run_resumes_to_the_same_bits(tmp_path):
    def fit(folder, **options):
        work, schedule = gpu.job("synthetic"), MuonSchedule(6)
        parts = work.model, work.batches, work.objective, schedule, folder
        train(*parts, device="cpu", checkpoint_seconds=0, **options)
        return work.model.state_dict()

    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "killed", after_step=lambda step: stop_at_55(step + 51))
    torch.testing.assert_close(fit(tmp_path / "killed"), fit(tmp_path / "whole"), rtol=0, atol=0)
    saved = CHECKPOINT.load(tmp_path / "whole/checkpoint.safetensors")[0]
    assert any(name.endswith("/momentum") for name in saved)


def test_the_seed_decides_the_result(tmp_path):
    first, second = (run(tmp_path / str(seed), schedule=Schedule(3, seed=seed)) for seed in (0, 1))
    assert not torch.equal(first["statistic.weight"], second["statistic.weight"])


def test_another_runs_folder_is_refused_and_left_alone(tmp_path):
    run(tmp_path, schedule=Schedule(2))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SentstatError, match="other settings or data"):
        run(tmp_path, schedule=Schedule(3))
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path):
    def poisoned(number, generator):
        return (
            Ragged.of(torch.full((4, 5, 1), torch.nan))
            if number == 5
            else batches(number, generator)
        )

    with pytest.raises(SentstatError, match="not finite at step 6; step 5 is kept"):
        run(tmp_path, poisoned)
    arrays, description = CHECKPOINT.load(tmp_path / "checkpoint.safetensors")
    assert description["progress"]["step"] == 5
    assert all(torch.from_numpy(array).isfinite().all() for array in arrays.values())


def test_a_device_that_is_not_here_is_refused(tmp_path):
    with pytest.raises(SentstatError, match="no device 'tpu'"):
        run(tmp_path, device="tpu")


def test_two_processes_take_the_same_steps_as_one_with_the_doubled_batch(tmp_path):
    script = Path(__file__).with_name("two_processes.py")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launch, *loopback, script, tmp_path / "two"], check=True, timeout=120)
    fit(tmp_path / "one", sets=16)
    # The optimiser's moments are compared too: Adam's step alone would hide a wrong scale.
    two, one = (
        CHECKPOINT.load(tmp_path / name / "checkpoint.safetensors")[0] for name in ("two", "one")
    )
    torch.testing.assert_close(two, one, rtol=1e-3, atol=1e-5)


def test_batches_for_another_device_are_made_ahead_in_another_thread(monkeypatch):
    on_cpu = torch.Generator  # The meta device has no generator.
    monkeypatch.setattr(torch, "Generator", lambda device=None: on_cpu())
    makers, ahead = {}, threading.Event()

    def make(number, generator):
        makers[number] = threading.current_thread()
        if number == 3:
            ahead.set()
        return batches(number, generator)

    loaded = prefetched(make, range(100), 0, torch.device("meta"))
    assert next(loaded)[0].values.is_meta
    assert ahead.wait(10)
    loaded.close()
    assert threading.current_thread() not in makers.values()
    assert len(makers) < 10


def test_channels_last_is_not_used_on_mps():
    assert memory_format(torch.device("mps")) == torch.contiguous_format
    assert memory_format(torch.device("cuda")) == torch.channels_last


@pytest.mark.parametrize("name", gpu.MODELS)
def test_a_step_reads_nothing_back_from_its_device(name):
    """A meta tensor has no values, so any read of one, or any shape that depends on one, is an error."""
    work, meta, generator = gpu.job(name), torch.device("meta"), torch.Generator()
    sets = work.batches(0, generator).to(meta)
    step = TrainingStep(work.model.to(meta), work.objective, Schedule(10, clip=1.0), False)
    step.optimizer = torch.optim.SGD(work.model.parameters())  # Fused AdamW refuses this device.
    names, values = step(0, sets, generator)
    assert (names[0], values.device) == ("loss", meta)
    assert any(parameter.grad is not None for parameter in work.model.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", gpu.MODELS)
def test_cuda_agrees_with_the_cpu_and_trains(name, tmp_path):
    assert gpu.disagreement(name, "cuda") < 0.01
    work = gpu.job(name)
    schedule = replace(work.schedule, steps=100)
    train(work.model, work.batches, work.objective, schedule, tmp_path, device="cuda")
    first, last = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert last["loss"] < first["loss"]
