"""Time and peak memory of `sentstat embed`, beside a model2vec script that does the same."""

import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.common import machine, model2vec, wikipedia
from sentstat.cli.shell import print_table

_PEER = """
import sys, numpy, model2vec
model = model2vec.StaticModel.from_pretrained(sys.argv[1])
with open(sys.argv[2], encoding="utf-8") as file:
    numpy.save(sys.argv[3], model.encode(file.read().split("\\n")[:-1]))
"""
# A small parent starts each command: Linux counts a forked child's inherited pages in its peak.
_TIMER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def run(arguments: list[str | Path], output: Path) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process."""
    timed = subprocess.check_output([sys.executable, "-c", _TIMER, sys.executable, *arguments])
    output.unlink()
    seconds, megabytes = map(float, timed.split())
    return seconds, megabytes


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        peer, source, output = (Path(scratch, name) for name in ("peer", "in.txt", "out.npy"))
        model2vec(256, "int8").save_pretrained(peer)
        commands: list[list[str | Path]] = [
            ["-m", "sentstat", "embed", source, "-o", output],
            ["-c", _PEER, peer, source, output],
        ]
        for count, rounds in ((10, 7), (200_000, 3), (2_000_000, 2)):
            with (
                (wikipedia().folder / "sentences.txt").open("rb") as lines,
                source.open("wb") as file,
            ):
                file.writelines(islice(lines, count))
            runs = [[run(command, output) for command in commands] for _ in range(rounds)]
            ours, theirs = map(min, zip(*runs, strict=True))
            cells = [
                f"{seconds:.2f} s, {megabytes:,.0f} MB" for seconds, megabytes in (ours, theirs)
            ]
            rows.append((f"{count:,} lines", *cells, f"{ours[0] / theirs[0]:.2f}x"))
    header = ("", "sentstat embed", "model2vec script", "our time / theirs")
    print_table(f"File to file, best run ({machine()})", header, rows)


if __name__ == "__main__":
    main()
