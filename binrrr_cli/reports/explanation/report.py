"""A model's explanation as a page, a table or a folder of figures."""

from functools import cached_property
from pathlib import Path

from binrrr_cli.analysis.explain.explanation import Explanation
from binrrr_cli.core.files import replacing
from binrrr_cli.render.page import render_page
from binrrr_cli.render.tables import escaped
from binrrr_cli.reports.explanation.document import Document
from binrrr_cli.reports.explanation.numbers import all_numbers
lazy from binrrr_cli.render.figures import Picture
lazy from binrrr_cli.reports.explanation.pictures import pictures


class Report:
    def __init__(self, explanation: Explanation) -> None:
        self._of = explanation

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        return pictures(self._of)

    def save_figures(self, folder: Path) -> list[str]:
        """As PDF and PNG, with their captions in a text file. Returns their names."""
        folder.mkdir(parents=True, exist_ok=True)
        for picture in self.pictures.values():
            picture.save(folder)
        captions = (
            f"{name}: {escaped(each.caption, 'text')}\n" for name, each in self.pictures.items()
        )
        with replacing(folder / "explain-captions.txt") as file:
            file.write("\n".join(captions).encode())
        return list(self.pictures)

    def render(self, format: str, title: str) -> str:
        if format == "csv":
            return render_page(title, [all_numbers(self._of)], format)
        document = Document(self._of, self.pictures if format == "html" else {})
        return render_page(title, list(document.blocks()), format)
