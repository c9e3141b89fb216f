import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sentstat import Encoder
from sentstat.cli import main, shell

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("SENTSTAT_DATA") and Path(os.environ["SENTSTAT_DATA"]).resolve()
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's data or cache unless it asks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SENTSTAT_DATA", raising=False)
        patch.setenv("SENTSTAT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    if not REAL_DATA:
        pytest.skip("needs real data: set SENTSTAT_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def encoder():
    return Encoder.load()


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shell.signal, "signal", lambda *arguments: None)

    def run(*arguments, app=main.app):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            shell.run(app, "test", [str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture
def refused(cli):
    """Run a command line that must fail in one line, and return that line."""

    def run(*arguments, **options):
        result = cli(*arguments, **options)
        lines = [line for line in result.err.splitlines() if not line.startswith("Compiling")]
        assert result.status != 0
        assert len(lines) == 1
        assert lines[0].startswith("error: ")
        return lines[0]

    return run


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server that answers everything with `body`, and an empty cache."""
    state = SimpleNamespace(status=200, body=b"", missing=0, paths=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            self.send_response(state.status)
            self.send_header("Content-Length", str(len(state.body) + state.missing))
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", state.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SENTSTAT_CACHE", str(state.cache))
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        httpd.shutdown()
