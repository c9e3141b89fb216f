"""What the commands that write a file check beforehand, and say afterwards."""

import sys
from collections.abc import Iterable
from pathlib import Path

from sentstat.cli.shell import one_line, tell
from sentstat.errors import SentstatError
from sentstat.storage.atomic import check_output, is_standard_output, is_stream


class Output:
    """A path that is about to be written, or None. It may not be one of `inputs`, such as the model.

    `str` of it names it for the closing line, and says if it replaces a file.
    """

    def __init__(
        self, path: Path | None, inputs: Iterable[Path | None] = (), as_json: bool = False
    ) -> None:
        self.path, self._as_json = path, as_json
        if path is not None:
            check_output(path, filter(None, inputs))
        self.is_standard = path is not None and is_standard_output(path)
        self._replaces = path is not None and path.is_file() and not is_stream(path)
        if self.is_standard and as_json:
            raise SentstatError("--json and -o cannot both write to standard output")

    def __str__(self) -> str:
        name = "standard output" if self.is_standard else str(self.path)
        return name + " (replaced the earlier file)" * self._replaces

    def refuse_terminal(self) -> None:
        if self.is_standard and sys.stdout.isatty():
            raise SentstatError("this output is not text; send it to a file or a pipe")

    def close(self, line: str) -> None:
        """Print the closing line, on standard error if standard output holds data."""
        (tell if self.is_standard or self._as_json else print)(one_line(line))
