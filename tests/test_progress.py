import sys

from sentstat.progress import progress_bar


def test_a_bar_on_the_terminal_leaves_standard_output_alone(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar("Working", 1):
        print("a result")
    out, err = capsys.readouterr()
    assert out == "a result\n"
    assert "Working" in err
