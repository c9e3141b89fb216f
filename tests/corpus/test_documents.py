import os
import shutil
import subprocess
from pathlib import Path

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from sentstat import Source, search
from sentstat.corpus.cutting import LONGEST, by_indentation
from sentstat.corpus.documents import _markdown, read_document
from sentstat.corpus.folders import walk
from sentstat.corpus.passages import Documents

LONG = "This paragraph is long enough to stand by itself."


def read(path, content=None):
    if content is not None:
        path.write_text(content)
    return read_document(path, Source(path))


def test_markdown_is_cut_at_its_blocks_under_its_headings(tmp_path):
    content = f"# Guide\n\n## Caching\n\n{LONG}\n\n"
    content += (
        "```sh\n# not a heading\n\nmake all of the many targets\n```\n\nOther\n-----\nShort.\n"
    )
    assert read(tmp_path / "a.MD", content) == [
        (1, "# Guide", ()),
        (3, f"## Caching\n\n{LONG}", ("Guide",)),
        (7, "```sh\n# not a heading\n\nmake all of the many targets\n```", ("Caching", "Guide")),
        (13, "Other\n-----\nShort.", ("Guide",)),
    ]


def test_code_is_cut_at_its_definitions(tmp_path):
    methods = "".join(
        f"\n    def method_{n}(self):\n        a = {'1' * 600}\n\n        return a\n"
        for n in range(3)
    )
    found = read(
        tmp_path / "a.py", f"def f():\n    a = 1\n\n    return a\n\n\nclass Big:\n{methods}"
    )
    assert [(each.line, each.headings) for each in found] == [
        (1, ()),
        *((line, ("class Big:",)) for line in (7, 9, 14, 19)),
    ]


def test_html_gives_its_visible_text(tmp_path):
    content = "<title>T</title><style>p {}</style>\n<h2>Fish &amp; chips</h2>\n"
    content += f"<p>{LONG}</p><script>x</script>\n<p>\nA <b>bo</b>ld<br>end"
    assert read(tmp_path / "a.html", content) == [
        (1, "T", ()),
        (2, f"Fish & chips\n{LONG}", ("T",)),
        (5, "A bold end", ("Fish & chips", "T")),
    ]


def test_pdf_and_word(tmp_path):
    with PdfPages(tmp_path / "a.pdf") as pages:
        for text in ("First page", "Second page"):
            (figure := Figure()).text(0.1, 0.5, text)
            pages.savefig(figure)
    assert [each[:2] for each in read(tmp_path / "a.pdf")] == [
        (1, "First page"),
        (2, "Second page"),
    ]
    document = docx.Document()
    document.add_heading("Plans")
    document.add_paragraph(LONG)
    document.add_table(1, 1).cell(0, 0).text = "A cell"
    document.save(tmp_path / "a.docx")
    assert read(tmp_path / "a.docx") == [(1, f"Plans\n{LONG}", ()), (3, "A cell", ("Plans",))]


LINES = st.lists(
    st.sampled_from(
        ["", " ", "# h", "a:", "  b", "      c", "- d", "```", "[e]: f", "word. " * 400, "x" * 1600]
    )
)


@pytest.mark.parametrize("cut", [by_indentation, _markdown])
@given(LINES)
def test_cutting_loses_nothing_and_knows_its_lines(cut, lines):
    passages = list(cut(lines))
    assert "".join("".join(each.text.split()) for each in passages) == "".join(
        "".join(lines).split()
    )
    for line, text, _ in passages:
        assert len(text) <= LONGEST
        assert text.split("\n")[0].strip() in lines[line - 1]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_walk_ignores_what_git_does(tmp_path):
    names = "a.log keep.log b.md build/c.md src/build src/d.tmp src/e.md"
    names += " src/deep/e.md src/deep/f.log src/deep/build/h top/g src/top/g"
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / ".gitignore").write_text("*.log\n!keep.log\nbuild/\n/top\n!\n")
    (tmp_path / "src/.gitignore").write_text("*.tmp\r\n/e.md\r\n!f.log\r\n")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for folder in (tmp_path, tmp_path / "src"):
        listed = subprocess.check_output(
            ["git", "ls-files", "-o", "--exclude-standard"], cwd=folder, text=True
        )
        expected = {str(folder / name) for name in listed.split() if ".gitignore" not in name}
        assert {name for name, _ in walk(str(folder))} == expected
    assert [name for name, _ in walk(str(tmp_path / "build"))] == [str(tmp_path / "build/c.md")]


def test_what_cannot_be_read_is_counted_and_stops_nothing(tmp_path, encoder):
    folder = tmp_path / "notes"
    folder.mkdir()
    (tmp_path / "secret.txt").write_text("secret")
    (folder / "link.txt").symlink_to(tmp_path / "secret.txt")
    (folder / "loop").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    contents = {
        ".hidden": b"secret",
        "bad.pdf": b"%PDF-1.4",
        "bad.docx": b"PK",
        "latin.txt": b"caf\xe9",
        "empty.md": b"",
        "good.md": f"# Secret recipes\n\n{LONG}\n\nWhisk the eggs with sugar until they are pale.".encode(),
        "rows.csv": b"id,text\n1,A dog runs\n2,Rates went up\n",
        "package.json": b'{"name": "left-pad", "main": "index.js"}',
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    documents = Documents([folder, folder / "good.md"])
    found = search(encoder, ["secret eggs", "rates", "left-pad"], documents, 1)
    places = [(Path(hit.path).name, hit.line) for (hit,) in found]
    assert places == [("good.md", 5), ("rows.csv", 2), ("package.json", 1)]
    assert documents.description.startswith("4 files, with column 'text' of ")
    assert "; skipped 6 (" in documents.description
