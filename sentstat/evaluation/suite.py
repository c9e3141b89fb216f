"""Any of SentEval's tasks, by name."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sentstat.arrays import Array
from sentstat.errors import SentstatError, needs_extra
from sentstat.evaluation.sts import STS_TASKS, Scorer, evaluate_sts, load_sts
from sentstat.progress import progress_bar

TRANSFER_TASKS = ("MR", "CR", "SUBJ", "MPQA", "SST-2", "SST-5", "TREC", "MRPC", "SICK-E")
_GROUPS = {"sts": STS_TASKS, "transfer": TRANSFER_TASKS}
_SENTEVAL_NAMES = {"STSBenchmark": "STS-B", "SICKRelatedness": "SICK-R", "SICKEntailment": "SICK-E"}


def evaluate_tasks(
    score: Scorer,
    embed: Callable[[list[str]], Array],
    names: Iterable[str] = (),
    data: Path | None = None,
) -> dict[str, dict[str, Any]]:
    """`score` serves the similarity tasks and `embed` the transfer tasks. No `names` means all.

    A name is a task in any case, with or without its hyphen, or the group `sts` or `transfer`.
    """
    tasks = list(dict.fromkeys(task for name in list(names) or _GROUPS for task in _named(name)))
    if set(tasks) & set(TRANSFER_TASKS):
        with needs_extra("eval"):
            from sentstat.evaluation.transfer import evaluate_transfer, load_transfer
    # Everything is read first, so that a missing file does not turn up minutes into the run.
    loaded: dict[str, Any] = {
        task: load_transfer(task, data) if task in TRANSFER_TASKS else load_sts(task, data)
        for task in tasks
    }
    results: dict[str, dict[str, Any]] = {}
    with progress_bar("SentEval", len(tasks)) as advance:
        for task, rows in loaded.items():
            transfer = task in TRANSFER_TASKS
            results[task] = (
                evaluate_transfer(embed, rows) if transfer else evaluate_sts(score, rows)
            )
            advance(1)
    return results


def _named(name: str) -> tuple[str, ...]:
    single = {task: task for task in (*STS_TASKS, "SICK-train", *TRANSFER_TASKS)} | _SENTEVAL_NAMES
    for known, tasks in (_GROUPS | {key: (task,) for key, task in single.items()}).items():
        if known.lower().replace("-", "") == name.lower().replace("-", ""):
            return tasks
    choices = ", ".join([*STS_TASKS, *TRANSFER_TASKS, *_GROUPS])
    raise SentstatError(f"there is no task {name!r}; choose from {choices}")
