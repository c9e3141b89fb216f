"""Starting an experiment's command line."""

import sys
from importlib import import_module

from sentstat.cli.shell import run
from sentstat.errors import SentstatError, needs_extra


def launch(package: str) -> None:
    """Run `package.cli`, or say how to install what it needs."""
    try:
        with needs_extra("vision"):
            app = import_module(f"{package}.cli").app
    except SentstatError as error:
        sys.exit(f"error: {error}")
    run(app, f"python -m {package}")
