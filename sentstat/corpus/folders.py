"""The files under a folder that a search should see."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

INDEX_SUFFIX = ".index"

Rules = list[tuple[str, Any]]
"""Each `.gitignore` that applies, outermost first, after the path from its folder to the one at hand."""


def walk(folder: str) -> Iterator[tuple[str, bool]]:
    """Each name under the folder, in order, and whether it is a plain file that may be opened.

    Hidden names, indexes and what `.gitignore` files exclude are left out. A link is never followed; it
    is given with False, as are a pipe, a device and a folder that cannot be listed.
    """
    waiting: list[tuple[str, Rules | None, bool]] = [(folder, _inherited(Path(folder)), False)]
    while waiting:
        name, rules, is_file = waiting.pop()
        if rules is None:
            yield name, is_file
            continue
        try:
            with os.scandir(name) as listing:
                entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        except OSError:
            yield name, False
            continue
        if any(entry.name == ".gitignore" for entry in entries):
            rules = rules + _rules(Path(name, ".gitignore"), "")
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            own = entry.name + "/" * is_folder
            if own.startswith((".", "~$")) or own.endswith(INDEX_SUFFIX) or _is_ignored(own, rules):
                continue
            inner = [(prefix + own, spec) for prefix, spec in rules] if is_folder else None
            path = entry.name if name == "." else entry.path
            waiting.append((path, inner, entry.is_file(follow_symlinks=False)))


def _inherited(folder: Path) -> Rules:
    """The rules of the repository above the folder, unless they exclude the folder that was asked for."""
    folder, rules = folder.resolve(), Rules()
    for parent in folder.parents if not (folder / ".git").exists() else ():
        rules = _rules(parent / ".gitignore", f"{folder.relative_to(parent).as_posix()}/") + rules
        if (parent / ".git").exists():
            return [] if _is_ignored("", rules) else rules
    return []


def _rules(file: Path, prefix: str) -> Rules:
    if not file.is_file() or file.is_symlink():
        return []
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    with suppress(OSError):
        for line in file.read_text("utf-8-sig", "replace").splitlines():
            with suppress(ValueError):  # Git passes over a pattern that is not valid.
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    return [(prefix, GitIgnoreSpec(patterns))]


def _is_ignored(name: str, rules: Rules) -> bool:
    for prefix, spec in reversed(rules):
        if (verdict := spec.check_file(prefix + name).include) is not None:
            return bool(verdict)
    return False
