"""The passages of a document: text, source code, Markdown, HTML, PDF or Word."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from sentstat.corpus.cutting import Block, Passage, by_headings, by_indentation
from sentstat.corpus.lines import Lines
from sentstat.corpus.source import Source, uncompressed_name
from sentstat.errors import SentstatError, needs_extra

LONGEST_DOCUMENT = 50_000_000
"""In characters."""


def read_document(path: Path, source: Source) -> list[Passage]:
    """The format is the one that the name ends in, or else text. Raises `SentstatError` or `OSError`."""
    suffix = uncompressed_name(path).suffix.lower()
    if suffix in _BINARY:
        return list(_BINARY[suffix](path))
    lines: list[str] = []
    size = 0
    for chunk in Lines(path, source, str(path), ends=False):
        lines += chunk
        size += sum(map(len, chunk)) + len(chunk)
        if size > LONGEST_DOCUMENT:
            raise SentstatError(f"{path} is over the limit of {LONGEST_DOCUMENT:,} characters")
    return list(_MARKUP.get(suffix, by_indentation)(lines))


def _markdown(lines: list[str]) -> Iterator[Passage]:
    tokens = _markdown_parser().parse("\n".join(lines))
    # A block runs to the next one, so that nothing between them, such as a link's definition, is lost.
    levels = {0: 0} | {
        token.map[0]: int(token.tag[1]) if token.type == "heading_open" else 0
        for token in tokens
        if token.map and token.level == 0
    }
    ends = [*levels, len(lines)][1:]
    blocks = (
        Block(start + 1, "\n".join(lines[start:end]).rstrip(), level)
        for (start, level), end in zip(levels.items(), ends, strict=True)
    )
    return by_headings((block for block in blocks if block.text), numbered=True)


@cache
def _markdown_parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt().disable(["inline", "text_join"])


class _Page(HTMLParser):
    """Collects the `blocks` of visible text."""

    _UNSEEN = ("script", "style", "template")
    _INLINE = re.compile(
        "a|abbr|b|cite|code|del|dfn|em|font|i|img|ins|kbd|mark|q|s|samp|small|span|strong|sub|sup|time|"
        "tt|u|var|wbr"
    )
    _SPACES = ("br", "td", "th")

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._parts: list[str] = []
        self._line = self._level = self._unseen = 0

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._boundary(tag)
        self._unseen += tag in self._UNSEEN
        if re.fullmatch("h[1-6]|title", tag):
            self._level = 1 if tag == "title" else 1 + int(tag[1])

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag)
        self._unseen = max(0, self._unseen - (tag in self._UNSEEN))

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._parts.append(data)
            if not self._line and data.strip():
                self._line = self.getpos()[0] + data[: len(data) - len(data.lstrip())].count("\n")

    def _boundary(self, tag: str) -> None:
        if tag in self._SPACES:
            self._parts.append(" ")
        elif not self._INLINE.fullmatch(tag):
            if self._line:
                self.blocks.append(
                    Block(self._line, " ".join("".join(self._parts).split()), self._level)
                )
            self._parts, self._line, self._level = [], 0, 0


def _html(lines: list[str]) -> Iterator[Passage]:
    page = _Page()
    with _damaged("the page", "HTML"):
        page.feed("\n".join(lines))
        page.close()
    page.handle_endtag("html")
    return by_headings(page.blocks, numbered=False)


def _pdf(path: Path) -> Iterator[Passage]:
    """A passage's line is its page."""
    with needs_extra("documents"):
        import pypdfium2

    with (
        path.open("rb") as file,
        _damaged(path, "PDF"),
        closing(pypdfium2.PdfDocument(file)) as pages,
    ):
        for number, page in enumerate(pages, 1):
            # PDFium marks a hyphen that breaks a word across lines with U+FFFE.
            text = page.get_textpage().get_text_range().replace("\ufffe", "")
            yield from (each._replace(line=number) for each in by_indentation(text.splitlines()))


def _word(path: Path) -> Iterator[Passage]:
    """A passage's line is the number of its paragraph or table."""
    with needs_extra("documents"):
        import docx

    blocks = []
    with path.open("rb") as file, _damaged(path, "Word"):
        for number, item in enumerate(docx.Document(file).iter_inner_content(), 1):
            if isinstance(item, docx.table.Table):
                rows = (" | ".join(cell.text for cell in row.cells) for row in item.rows)
                blocks.append(Block(number, "\n".join(rows)))
            else:
                style = re.fullmatch(r"Title|Heading (\d)", getattr(item.style, "name", None) or "")
                blocks.append(Block(number, item.text, 1 + int(style[1] or 0) if style else 0))
    return by_headings((block for block in blocks if block.text.strip()), numbered=False)


@contextmanager
def _damaged(name: object, kind: str) -> Iterator[None]:
    """These libraries pass on the errors of their zip and XML readers, which share no base class."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise SentstatError(f"{name} is damaged, locked or not a {kind} document") from error


_BINARY: dict[str, Callable[[Path], Iterator[Passage]]] = {".pdf": _pdf, ".docx": _word}
_MARKUP: dict[str, Callable[[list[str]], Iterator[Passage]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), _markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
}
