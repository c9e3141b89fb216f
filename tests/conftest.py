import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from sentstat import Encoder
from sentstat.cli import main, shell

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("SENTSTAT_DATA") and Path(os.environ["SENTSTAT_DATA"]).resolve()
os.environ |= {
    "HF_HUB_OFFLINE": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this keeps Ray on loopback.
}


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


@pytest.fixture(scope="session", params=["bundled", "dense"])
def any_encoder(request, encoder):
    """The bundled model, and a small one with the poster's head and a variance for each dimension."""
    dense = Path(__file__).with_name("stored") / "dense-model-1.safetensors"
    return encoder if request.param == "bundled" else Encoder.load(dense)


@pytest.fixture(scope="session")
def sentences():
    """Seeded strings of the first words of a model."""

    def make(encoder, count, seed=0, lengths=(2, 12)):
        random, words = np.random.default_rng(seed), encoder.model.words[:5000]
        drawn = (
            random.integers(len(words), size=size) for size in random.integers(*lengths, count)
        )
        return [" ".join(words[row] for row in rows) for rows in drawn]

    return make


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
        rows = lambda: [json.loads(line) for line in out.splitlines()]  # noqa: E731
        return SimpleNamespace(status=stop.value.code, out=out, err=err, rows=rows)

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


@pytest.fixture(scope="session")
def local_ray(tmp_path_factory):
    """Two workers, which speak to nothing beyond the loopback address."""
    # Without a cluster's settings in the home folder, Ray asks cloud metadata servers where it is.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        import ray

        ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
    yield
    ray.shutdown()


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server that answers everything with `body`, and an empty cache."""
    state = SimpleNamespace(
        status=200,
        body=b"",
        missing=0,
        delay=0,
        paths=[],
        tokens=[],
        busy=0,
        cache=tmp_path / "cache",
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            state.tokens.append(self.headers["Authorization"])
            self.send_response(429 if len(state.paths) <= state.busy else state.status)
            self.send_header("Content-Length", str(len(state.body) + state.missing))
            self.end_headers()
            self.wfile.write(state.body)
            time.sleep(state.delay)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", state.url)
        monkeypatch.setattr("sentstat.storage.downloads._RETRIES", 0)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SENTSTAT_CACHE", str(state.cache))
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        httpd.shutdown()
