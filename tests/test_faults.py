"""Commands in a process of their own, with a full disk, a signal or a rival."""

import errno
import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from sentstat.cli import shell

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
COMMAND = [sys.executable, "-m", "sentstat"]


@pytest.mark.parametrize(
    "arguments",
    [
        "embed a.txt -o out.npy",
        "embed a.txt -o out.parquet",
        "embed a.txt -o out.jsonl.gz",
        "dedupe a.txt -o out.txt",
        "classify a.txt --examples b.csv -o out.csv",
        "plot a.txt -o out.html",
        "adapt a.txt -o out.safetensors",
        "index a.txt -o out.index",
        "topics a.txt -o out.csv",
        "compare a.txt a.txt -o out.html",
        "search --queries a.txt a.txt -k 1 -o out.csv",
    ],
)
def test_a_full_disk_leaves_the_earlier_output(cli, tmp_path, arguments):
    (tmp_path / "a.txt").write_text("".join(f"some words {n}\n" for n in range(500)))
    (tmp_path / "b.csv").write_text("text,label\ndog,pets\nloan,money\n")
    cli(*arguments.split())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limited = ["sh", "-c", 'ulimit -f 4 && exec "$@"', "sh", *COMMAND, *arguments.split()]
    result = subprocess.run(limited, capture_output=True, text=True)
    name = f"({arguments.split()[-1]}|the temporary folder .*)"
    assert result.returncode == 1
    assert re.fullmatch(f"error: {name}: File too large\n", result.stderr)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_standard_output_is_one_line(encoder):
    encoder.encode("compiled")
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run(
            [*COMMAND, "similarity", "a", "b"], stdout=full, stderr=subprocess.PIPE
        )
    assert (result.returncode, result.stderr) == (1, b"error: No space left on device\n")


@pytest.mark.parametrize("output", ["b.npy", "b.parquet"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_earlier_output(tmp_path, encoder, number, output):
    encoder.encode("compiled")
    (tmp_path / output).write_text("earlier")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}

    def restore():  # A test runner in the background passes on that these are ignored.
        for ignored in (signal.SIGINT, signal.SIGHUP):
            signal.signal(ignored, signal.SIG_DFL)

    with subprocess.Popen(
        [*COMMAND, "embed", "-", "-o", output], cwd=tmp_path, preexec_fn=restore, **pipes
    ) as run:
        run.stdin.write((b"some words " * 20 + b"\n") * 10_000)
        run.stdin.flush()
        while run.poll() is None and not any(tmp_path.glob(".*.partial")):
            time.sleep(0.02)
        time.sleep(0.3)
        run.send_signal(number)
        assert run.wait(30) in (128 + number, -number)
        assert run.stderr.read() == b""
    assert (tmp_path / output).read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 1 + (number == signal.SIGKILL)


@pytest.mark.parametrize(
    "arguments",
    [
        "index - -o out.index",
        "adapt - -o out.safetensors",
        "topics - -o out.csv",
        "compare a.txt - -o out.html",
        "search --queries a.txt - -o out.csv",
        "classify a.txt --examples b.csv --unlabelled - -o out.csv",
    ],
)
def test_a_killed_tool_leaves_the_earlier_output_and_no_copy_of_the_text(cli, tmp_path, arguments):
    (tmp_path / "a.txt").write_text("a dog\na loan\n")
    (tmp_path / "b.csv").write_text("text,label\ndog,pets\nloan,money\n")
    assert cli(*arguments.replace(" - ", " b.csv ").split()).status == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    options = {"stdin": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([*COMMAND, *arguments.split()], stderr=subprocess.PIPE, **options) as run:
        run.stdin.write((b"some words " * 20 + b"\n") * 30_000)  # This returns once most is read.
        run.terminate()
        assert (run.wait(30), run.stderr.read()) == (143, b"")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "arguments",
    [
        "search dog a.txt",
        "search --queries a.txt a.txt -o -",
        "index a.txt -o a.index",
        "adapt a.txt -o a.safetensors",
        "topics a.txt --json",
        "compare a.txt a.txt -o -",
    ],
)
def test_a_closed_pipe_is_quiet(cli, tmp_path, arguments):
    (tmp_path / "a.txt").write_text("a dog\na loan\n")
    cli(*arguments.removesuffix(" -o -").split())  # This compiles its kernels.
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        result = subprocess.run([*COMMAND, *arguments.split()], stdout=pipe, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert [line for line in result.stderr.splitlines() if b"Compiling" not in line] == []


def test_two_first_runs_at_once_say_why_they_wait_and_leave_a_good_cache(tmp_path, encoder):
    (tmp_path / "a.txt").write_text("some words\n")
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        "stderr": subprocess.PIPE,
    }
    runs = [subprocess.Popen([*COMMAND, "embed", "a.txt"], **options) for _ in range(2)]
    assert [(run.communicate()[1][:9], run.returncode) for run in runs] == [(b"Compiling", 0)] * 2
    assert subprocess.run([*COMMAND, "embed", "a.txt"], check=True, **options).stderr == b""
    np.testing.assert_array_equal(
        np.load(tmp_path / "a.embeddings.npy"), encoder.encode("some words")
    )


def test_the_encoder_works_with_nowhere_to_cache_its_kernel():
    code = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []; import sentstat;"
        "print(sentstat.Encoder.load().encode('text').shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(1, 384)\n"


@pytest.mark.parametrize(
    "meet",
    [
        "try:\n        signal.raise_signal(15)\n    except BaseException:\n        raise SystemError",
        "weakref.finalize(set(), signal.raise_signal, 15); time.sleep(20)",
    ],
    ids=["turned into another error", "dropped by a finaliser"],
)
def test_a_signal_is_quiet_wherever_it_lands(meet):
    code = (
        "import signal, time, weakref\nfrom sentstat.cli import shell\napp = shell.application('')\n"
        f"@app.command()\ndef work():\n    {meet}\nshell.run(app, 'work', [])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=15)
    assert (result.returncode, result.stderr) == (143, b"")


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/fd/3 3>>log"])
def test_a_stream_is_appended_to_and_gets_only_the_rows(tmp_path, output):
    (tmp_path / "a.txt").write_text("a dog\nA dog.\n")
    (tmp_path / "log").write_text("earlier\n")
    line = f'"$@" dedupe a.txt -o {output}' + " >>log" * ("3" not in output)
    subprocess.run(["sh", "-c", line, "sh", *COMMAND], cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "earlier\na dog\n"


def test_a_closed_pipe_is_recognised_on_windows(monkeypatch):
    invalid = OSError(errno.EINVAL, "Invalid argument")
    assert not shell._is_closed_pipe(invalid)
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell._is_closed_pipe(invalid)
    assert not shell._is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.txt"))


def test_an_output_spares_standard_input_and_may_not_be_a_loop(refused, monkeypatch, tmp_path):
    (tmp_path / "a.txt").write_text("a dog\nA dog.\n")
    with (tmp_path / "a.txt").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "also an input" in refused("dedupe", "-", "-o", "a.txt")
    (tmp_path / "loop").symlink_to("loop")
    assert "symbolic links" in refused("dedupe", "a.txt", "-o", "loop")


@pytest.mark.parametrize(
    "line", ["plot a.txt -o b.html", "embed a.txt -o b.npy", "dedupe a.txt -o b.csv"]
)
def test_an_output_is_as_private_as_its_input_and_says_what_it_replaced(cli, tmp_path, line):
    (tmp_path / "a.txt").write_text("a dog\n")
    output = tmp_path / line.split()[-1]
    assert "replaced" not in cli(*line.split()).out
    assert output.stat().st_mode == (tmp_path / "a.txt").stat().st_mode
    (tmp_path / "a.txt").chmod(0o600)
    assert "replaced the earlier file" in cli(*line.split()).out
    assert output.stat().st_mode & 0o777 == 0o600
