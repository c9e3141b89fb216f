"""A run's log: JSON Lines of the objective's terms, each averaged since the line before."""

import json
from collections.abc import Mapping
from pathlib import Path

from sentstat.storage.atomic import atomic_write


class MetricsLog:
    """Continues the log at `path` from `step`."""

    def __init__(self, path: Path, step: int) -> None:
        self._path = path
        # A killed run may have logged past its checkpoint, or half a line.
        lines = path.read_bytes().splitlines(keepends=True) if step and path.exists() else []
        whole = [line for line in lines if line.endswith(b"\n")]
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.writelines(line for line in whole if json.loads(line)["step"] <= step)

    def write(self, step: int, seconds: float, means: Mapping[str, float]) -> None:
        rounded = {name: round(value, 4) for name, value in means.items()}
        with self._path.open("a") as file:
            print(json.dumps({"step": step, "seconds": round(seconds, 1), **rounded}), file=file)
