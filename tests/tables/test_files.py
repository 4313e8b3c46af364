"""A file as people save it reads as the clean one does, or is refused with its cause."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from binrrr_cli.core import limits
from binrrr_cli.core.errors import InputError
from binrrr_cli.data.assemble import read_dataset
from binrrr_cli.data.encoding import Encoding
from binrrr_cli.tables import source
from binrrr_cli.tables.read import read_table
from binrrr_cli.tables.reading import Reading


def read(content, name="table.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(Path(name), Reading(**options))


def contents(x="X.csv", y="Y.csv", **options):
    data = read_dataset(Path(x), Path(y), Reading(**options))
    encoding, rows = Encoding.learn(data.inputs)
    return data.ids, encoding.column_names, rows.X.tolist(), data.responses, data.Y.tolist()


def each_line(change):
    return lambda frame: "".join(change(line) + "\n" for line in frame.to_csv().splitlines())


def like_r(frame, sep, short):
    text = frame.rename_axis("").to_csv(sep=sep, quoting=csv.QUOTE_NONNUMERIC)
    return text.removeprefix('""' + sep) if short else text


def grouped(frame, sep, marks):
    def spell(value):
        return f"{value:,}".translate(str.maketrans(",.", marks))

    return frame.map(lambda v: spell(v) if isinstance(v, float) else v).to_csv(sep=sep)


SAVED = {
    "tabs": lambda frame: frame.to_csv(sep="\t"),
    "bars": lambda frame: frame.to_csv(sep="|"),
    "semicolons": lambda frame: frame.to_csv(sep=";"),
    "decimal commas": lambda frame: frame.to_csv(sep=";", decimal=","),
    "tabs and decimal commas": lambda frame: frame.to_csv(sep="\t", decimal=","),
    "quoted decimal commas": lambda frame: frame.to_csv(decimal=","),
    "thousands commas": lambda frame: grouped(frame, ",", ",."),
    "thousands points": lambda frame: grouped(frame, ";", ".,"),
    "thousands spaces": lambda frame: grouped(frame, ";", "\u202f,"),
    "minus signs": lambda frame: frame.to_csv().replace("-", "−"),
    "all quoted": lambda frame: frame.to_csv(quoting=csv.QUOTE_ALL),
    "windows": lambda frame: frame.to_csv(lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda frame: frame.to_csv(lineterminator="\r"),
    "byte-order mark": lambda frame: frame.to_csv().encode("utf-8-sig"),
    "utf-16": lambda frame: frame.to_csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda frame: ("\ufeff" + frame.to_csv()).encode("utf-16-be"),
    "separate accents": lambda frame: frame.to_csv().replace("ê", "e\u0302"),
    "gzip": lambda frame: gzip.compress(frame.to_csv().encode()),
    "no last line end": lambda frame: frame.to_csv().rstrip(),
    "separator hint": lambda frame: "sep=;\n" + frame.to_csv(sep=";"),
    "title": lambda frame: "Survey of 2024\n\n" + frame.to_csv(),
    "padded title": lambda frame: "Survey,,,\n,,,\n" + frame.to_csv(),
    "title with commas": lambda frame: "Survey, north, 2024\n" + frame.to_csv(),
    "comments": lambda frame: "# exported: 2024-05-01\n# by: field team\n" + frame.to_csv(),
    "empty rows": lambda frame: frame.to_csv().replace("\ns07", "\n\n  \n,,,\ns07") + ",,,\n\n",
    "totals": lambda frame: frame.to_csv() + "Total" + ",1" * frame.shape[1] + "\n",
    "trailing columns": each_line(lambda line: line + ",,"),
    "trailing separator below the header": lambda frame: (
        frame.to_csv().replace("\n", ",\n").replace(",\n", "\n", 1)
    ),
    "leading column": each_line(lambda line: "," + line),
    "spaces": each_line(lambda line: f" {line.replace(',', ' , ')} "),
    "write.csv": lambda frame: like_r(frame, ",", short=False),
    "write.table": lambda frame: like_r(frame, " ", short=True),
    "write.table with tabs": lambda frame: like_r(frame, "\t", short=True),
    "index beside the id": lambda frame: frame.reset_index().to_csv(),
    "id in capitals": lambda frame: frame.rename_axis("SITE").to_csv(),
    "id last": lambda frame: frame.assign(site=frame.index).to_csv(index=False),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_read_as_the_clean_file(survey, form):
    clean = contents()
    assert np.array_equal(np.array(clean[2])[:, :2], survey[0].iloc[:, :2])
    for name, frame in zip(("X2.csv", "Y2.csv"), survey, strict=True):
        content = SAVED[form](frame)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert contents("X2.csv", "Y2.csv") == clean
    assert contents("X2.csv", "Y.csv") == clean
    assert contents("X.csv", "Y2.csv") == clean


def test_workbooks(survey):
    X, Y = survey
    with pd.ExcelWriter("both.xlsx") as book:
        X.to_excel(book, sheet_name="Sites", startrow=2, startcol=1)
        (Y > 0).to_excel(book, sheet_name="Species")
    with pd.ExcelWriter("X.xlsx") as book:
        pd.DataFrame({"Notes": ["checked"]}).to_excel(book, sheet_name="Read me", index=False)
        X.to_excel(book)
    assert contents("X.xlsx") == contents()
    assert contents("both.xlsx", "both.xlsx", sheet=("sites", "species")) == contents()
    with pytest.raises(InputError, match="no sheet 'sights'"):
        contents("both.xlsx", "both.xlsx", sheet=("sights", "species"))
    with pytest.raises(InputError, match="'Sites', 'Species'; choose one with --sheet"):
        contents("both.xlsx")


def test_a_workbook_keeps_codes_as_text(folder):
    pd.DataFrame({"id": ["007", "NA", 7], "x": [1.0, 2.5, None]}).to_excel("t.xlsx", index=False)
    table = read_table(Path("t.xlsx"), Reading())
    assert table.text("id").cells() == ["007", "NA", "7"]
    np.testing.assert_array_equal(table.numbers("x"), [1, 2.5, np.nan])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("rows", [1, 3000])
@pytest.mark.parametrize("word", ["é", "Größe", "°C", "µg/m³", "Ñandú", "€", "Ærø–Øst", "½"])
def test_one_accented_cell_decodes(folder, encoding, rows, word):
    content = "id,x,kind\n" + "a,1.5,plain\n" * rows + f"b,2,{word}\n"
    assert read(content.encode(encoding)).text("kind").cells()[-1] == word


@given(st.lists(st.text("aé°µ½Жλ侈걺👩✅℃№", min_size=1, max_size=9), min_size=1, max_size=4))
def test_utf8_is_never_taken_for_another_encoding(folder, words):
    content = "id,kind\n" + "".join(f"{row},{word}\n" for row, word in enumerate(words))
    assert read(content).text("kind").cells() == words


@pytest.mark.parametrize(
    ("content", "name", "values"),
    [
        ("depth\n1,5\n2,25\n", "depth", [1.5, 2.25]),
        ("soil depth\n1.5\n2\n", "soil depth", [1.5, 2]),
        ("a;b\n1,5;2,5\n", "b", [2.5]),
        ("a;b\n1,234;2,345\n", "b", [2.345]),
        ("a;b\n" + "1;2\n" * 100 + "1;2,5\n", "b", [2] * 100 + [2.5]),
        ("a,b\n1,45%\n2,5 %\n", "b", [0.45, 0.05]),
        ("a,b\n1,NA\n2,?\n3,n/a\n4, \n5,#N/A\n", "b", [np.nan] * 5),
        ('"x"\n"a" 3\n"b" 4\n', "x", [3, 4]),
        ("Title\nid,y\na,1\nb,0\n", "y", [1, 0]),
        ('"","y"\n"a",1\n"b",0\n', "y", [1, 0]),
        ("id,2019,2020\na,1,0\n", "2020", [0]),
        (",0,1\n0,5,6\n1,7,8\n", "1", [6, 8]),
        ("id,400.5,401.5\na,1,2\n", "401.5", [2]),
        ("1,,-1\n1,1,\n", "column 3", [-1, np.nan]),
        ('id,"a\nb"\n"x, y",1\n"say ""z""",2\n', "a\nb", [1, 2]),
    ],
)
def test_small_tables(folder, content, name, values):
    np.testing.assert_array_equal(read(content).numbers(name), values)


@pytest.mark.parametrize("content", ['a,b\nx,"1,234"\ny,7\n', "a;b\nx;1.234\ny;7\n"])
def test_a_number_that_reads_two_ways_needs_the_option(folder, content):
    with pytest.raises(InputError, match=r"'1[.,]234' is .* --decimal"):
        read(content).numbers("b")
    assert {read(content, decimal=mark).numbers("b")[0] for mark in ".,"} == {1.234, 1234}


def test_a_word_late_among_many_numbers_is_kept(folder):
    table = read("a,b,c\n" + "1,2,TRUE\n" * 300_000 + "1,two,FALSE\n")
    assert table.text("b").levels == ["2", "two"]
    assert table.text("c").levels == ["TRUE", "FALSE"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,a\n", "no rows"),
        ("id,a,a\nx,1,2\n", "more than one column is named 'a'"),
        ("id,a,b\nx,1,2\ny,1,2\nz,1", "row 4: 2 cells where the table has 3"),
        ("id,a,b\nx,1,2\ny,1,2,5\nz,1,2\n", "row 3: 4 cells where the table has 3"),
        ("id,a,b\nx,1,2,5\ny,1,2\nz,1,2\n", "row 2"),
        ("id,a,b\nx,1,2\ny,1,2,5\nz,1\n", "row|line"),
        ("id,,b\nx,1,2\ny,3,4\n", "column 2 has a value in row 2 but no name"),
        ('id,a\nx,"1\ny,2\n', "unclosed quote"),
        ("x,0,1,1\ny,1,0,0\n", "add a header row"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", "is not text"),
        (gzip.compress(b"id,a\nx,1\n", mtime=0)[:-6], "damaged gzip"),
        (b"PK\x03\x04 and no more", "does not open as a workbook"),
    ],
)
def test_refusals_name_the_cause(folder, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_sizes_past_the_memory_are_refused_with_the_estimate(survey, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 2**26)
    with pytest.raises(InputError, match=r"about 0\.1 GB of memory, and the limit"):
        read(gzip.compress(b"a,b\n" * 2**23, 1))
    codes = "\n".join(f"{row % 2},c{row // 3}" for row in range(6000))
    data = read("y,code\n" + codes) and read_dataset(None, Path("table.csv"), Reading(("y",)))
    with pytest.raises(InputError, match="'code' alone has 2,000 levels"):
        Encoding.learn(data.inputs)


def test_a_stray_cell_far_out_in_a_sheet_is_refused(folder):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", "stray"
    book.save("far.xlsx")
    with pytest.raises(InputError, match="as far as XFD1048576"):
        read_table(Path("far.xlsx"), Reading())


def result_or_refusal(content, **options):
    Path("any.csv").write_bytes(content)
    try:
        data = read_dataset(None, Path("any.csv"), Reading(**options))
        X = Encoding.learn(data.inputs)[1].X
    except InputError as error:
        assert "any.csv" in str(error)
    else:
        assert np.isfinite(X).all() and len(X) == len(data.Y) and np.isin(data.Y, [-1, 0, 1]).all()


PIECES = [
    *',,,;\t\n\n\n\r "',
    *[
        "0",
        "1",
        "-1",
        "2.5",
        "1,234",
        "1e999",
        "NA",
        "yes",
        "TRUE",
        "id",
        "y",
        "é",
        "9" * 25,
        "Total",
    ],
]
OPTIONS = st.sampled_from(
    [
        {},
        {"responses": ("y",)},
        {"blank": "absent"},
        {"positive": ("1",)},
        {"na": ("0",)},
        {"long": True},
        {"transpose": True},
        {"negative": ("0",)},
        {"header": (2,)},
    ]
)


@settings(max_examples=500)
@given(
    st.sampled_from(["", "id,x,y\n", "y;x\n"]),
    st.lists(st.sampled_from(PIECES), max_size=30),
    OPTIONS,
)
def test_any_text_gives_a_result_or_a_refusal(folder, header, pieces, options):
    result_or_refusal((header + "".join(pieces)).encode(), **options)


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(*[st.sampled_from(["", *PIECES[11:]])] * 2, st.sampled_from(["0", "1", ""])),
        max_size=9,
    ),
    OPTIONS,
)
def test_any_cells_give_a_result_or_a_refusal(folder, rows, options):
    result_or_refusal(
        pd.DataFrame(rows, columns=list("wxy")).to_csv(index=False).encode(), **options
    )


HEADER = st.lists(st.sampled_from(["", "id", "plot", "a", "b", "1", "2"]), min_size=1, max_size=3)
CELL = st.sampled_from(["", "0", "1", "1", "2", "3", "a", "b", "1e+05", "2021-03-04", "yes", "r"])


@st.composite
def small_tables(draw):
    header = draw(HEADER)
    row = st.lists(CELL, min_size=len(header), max_size=len(header))
    return "\n".join(map(",".join, [header, *draw(st.lists(row, min_size=1, max_size=4))]))


@settings(max_examples=200)
@given(
    small_tables(),
    small_tables(),
    OPTIONS,
    st.sampled_from([{}, {"id": ("plot",)}, {"id": ("a", "b")}, {"group": ("a",)}]),
)
def test_any_two_tables_give_a_result_or_a_refusal(folder, x, y, options, roles):
    Path("x.csv").write_text(x)
    Path("y.csv").write_text(y)
    try:
        data = read_dataset(Path("x.csv"), Path("y.csv"), Reading(**options, **roles))
    except InputError as error:
        assert ".csv" in str(error)
    else:
        assert len(data.inputs) == len(data.Y) == len(data.ids or data.Y)
        assert data.Y.shape[1] == len(data.responses) == len(data.coding.classes)


@pytest.mark.parametrize("name", ["Y.csv", "Y.csv.gz", "Y.xlsx"])
def test_damaged_files_give_a_result_or_a_refusal(survey, name):
    (survey[1].to_excel if name.endswith("xlsx") else survey[1].to_csv)(name)
    whole, rng = np.fromfile(name, np.uint8), np.random.default_rng(0)
    for place in rng.integers(len(whole), size=60):
        damaged = whole.copy()
        damaged[place] ^= rng.integers(1, 256, dtype=np.uint8)
        result_or_refusal(damaged.tobytes())
        result_or_refusal(whole[:place].tobytes())


def test_long_lines_are_not_cut_into_many_pieces():
    def pieces(width):
        text = ("1," * width + "\n") * (2**20 // width)
        cut = list(source.in_whole_rows(text[at : at + 2**17] for at in range(0, len(text), 2**17)))
        assert "".join(cut) == text
        return len(cut)

    assert pieces(20_000) == 1 < pieces(20)
