"""A few steps with the noise fixed, to be run alone and under `torchrun`."""

import atexit
import os
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from linear import statistician

from sentstat.core import Objective, Ragged, Schedule, train


def fit(folder, sets):
    generator = torch.Generator().manual_seed(0)
    every = [
        torch.randn(2 + index**2 % 7, 1, generator=generator) + index % 5 for index in range(48)
    ]

    def batches(number, generator):
        return Ragged.of(every[number * sets : (number + 1) * sets])

    def one_deviation(gaussian, generator):
        return gaussian.mean + gaussian.variance.sqrt()

    with (
        patch("sentstat.core.statistician.draw", one_deviation),
        patch("sentstat.core.latents.draw", one_deviation),
        patch("sentstat.core.trainer.bfloat16_is_faster", lambda device: False),
        patch.object(Ragged, "random_part", lambda self, *_: (self.values[:, 0] % 1) < 0.5),
    ):
        objective = Objective(split_weight=1.0)
        train(statistician(context=3), batches, objective, Schedule(3, 0.01), folder, device="cpu")


def check_that_the_group_has_ended():
    """A thread of the group that outlives the interpreter aborts the process, now and then."""
    if any("gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm")):
        os._exit(3)


if __name__ == "__main__":
    atexit.register(check_that_the_group_has_ended)
    fit(Path(sys.argv[1]), sets=8)
