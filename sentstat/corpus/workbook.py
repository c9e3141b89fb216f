"""One sheet of an Excel or OpenDocument workbook."""

from collections.abc import Generator
from typing import Any

from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from sentstat.corpus.columns import find_column, listed
from sentstat.corpus.header import find_header, first_full_row
from sentstat.corpus.table import Part, Table
from sentstat.errors import SentstatError


class WorkbookTable(Table):
    def _read(self) -> Generator[Part, None, None]:
        try:
            with self.path.open("rb") as file:
                rows = self._sheet(load_workbook(file))
        except CalamineError as error:
            raise SentstatError(f"{self.name} cannot be read as a workbook: {error}") from error
        rows = [list(map(_value, row)) for row in rows]
        while rows and all(cell is None for cell in rows[-1]):
            rows.pop()
        head = [["" if cell is None else str(cell) for cell in row] for row in rows[:200]]
        if not any(any(map(str.strip, row)) for row in head):
            return
        at = -1 if self.source.header is False else find_header(head, self.source)
        at = first_full_row(head, self.source, self.name) if at is None else at
        self._name_columns(head[at] if at >= 0 else [""] * len(head[0]))
        if rows[at + 1 :]:
            yield rows[at + 1 :], ()

    def _sheet(self, book: Any) -> list[list[Any]]:
        """The sheet that was asked for, or else the only visible one that has anything on it."""
        if self.source.sheet is not None:
            name = find_column(book.sheet_names, self.source.sheet, self.name, "sheet")
            return book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        sheets = [
            book.get_sheet_by_name(each.name, load_merged_cells=False)
            for each in book.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        ]
        filled = [sheet for sheet in sheets if sheet.height]
        if len(filled) > 1:
            raise SentstatError(
                f"{self.name} has several sheets; pass {self.source.option('sheet')} with one of "
                f"{listed([sheet.name for sheet in filled])}"
            )
        return filled[0].to_python() if filled else []


def _value(cell: Any) -> Any:
    """A workbook stores every number as a float, and an empty cell as an empty string."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
