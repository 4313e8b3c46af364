import re
import shutil
import subprocess

import pytest

from binrrr_cli.render import latex_text
from binrrr_cli.render.page import Heading, render_page
from binrrr_cli.render.tables import Band, Marked, Table, render_table

NAMES = ["Ελλάδα", "Việt", "Łąka", "CO₂", "m²", "Þórð", "Țara", "50%_x", "ΐ", "a\u0301"]
CELL = "13.25 / 12.34 (+1.2)"
AWKWARD = [
    Heading("Names " + " ".join(NAMES)),
    Table(["name", *NAMES], [[name, *range(10)] for name in NAMES], " ".join(NAMES), NAMES),
    Heading("Wide"),
    Table(["Setting", *"ABCDEFGHI"], [["I.1", *[Marked(CELL, "strong")] * 9]] * 20),
    Heading("Long"),
    Table(
        ["name", "a header of several long words, which has to wrap", "b"],
        [row for i in range(9) for row in [Band(f"band {i}"), *[[f"row{i}", 1, 0.5]] * 11]],
        "caption " * 30,
        ["a note " * 30] * 2,
    ),
    Heading("Wordy"),
    Table(
        ["taxon", "why"],
        [["Bacteria_Firmicutes_Clostridia_" * 3, "Wombat meadows " * 6], ["ACGT" * 20, ""]] * 9,
        notes=["a note " * 30] * 9,
        text_columns=2,
    ),
]


def test_every_table_has_a_caption_and_a_label_of_its_own():
    page = render_page("title", [Table(["a"], [[1]]), *AWKWARD, *AWKWARD], "latex")
    count = page.count(r"\begin{table}")
    assert len(re.findall(r"\\caption\{[^}]", page)) == count
    assert len(set(re.findall(r"\\label\{tab:([a-z0-9:-]+)\}", page))) == count


def test_a_table_in_parts_keeps_every_cell_and_repeats_what_names_it():
    rows = [
        Band("band"),
        *([f"row{i}", *(f"{CELL}c{i}x{j};" for j in range(9))] for i in range(50)),
    ]
    parts = render_table(Table(["name", *"ABCDEFGHI"], rows), "latex").split(r"\end{table}")[:-1]
    assert sorted(re.findall(r"c\d+x\d;", "".join(parts))) == sorted(
        f"c{i}x{j};" for i in range(50) for j in range(9)
    )
    for part in parts:
        assert all(word in part for word in ("name &", "{band}", f"of {len(parts)})"))
        assert re.findall(r"row(\d+) &", part) == re.findall(r"row\d+ & [^&]*?c(\d+)x", part)


@pytest.mark.parametrize("size", [10, 11, 12])
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_awkward_tables_compile_and_fit_their_pages(folder, size):
    (folder / "page.tex").write_text(
        rf"\documentclass[{size}pt]{{article}}\usepackage{{booktabs}}\begin{{document}}"
        f"\n{render_page('title', AWKWARD, 'latex')}\\end{{document}}",
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "page.tex"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout
    log = (folder / "page.log").read_text(errors="replace")
    assert not re.findall(r"Overfull.*|Missing character.*", log)


def test_two_hyphens_stay_two():
    assert "--" not in latex_text.escaped("add --recompute --- now")


def test_a_band_that_fits_a_page_is_not_split():
    rows = [row for band in "abc" for row in (Band(band), *[[band, 1.0]] * 12)]
    parts = render_table(Table(["name", "value"], rows), "latex").split(r"\begin{table}")[1:]
    assert len(parts) == 2
    assert {part.count(f"\n{band} & ") for part in parts for band in "abc"} == {0, 12}
