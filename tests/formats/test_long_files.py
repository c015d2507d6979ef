"""The quick ways of reading and writing give what the plain ones do."""

import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.formats.numerals import parse_number
from mdpkit.formats.spreadsheets import delimited, sheet_numbers, sheets
from mdpkit.formats.spreadsheets import writer as spreadsheet_writer
from mdpkit.formats.spreadsheets.headings import Wanted
from mdpkit.formats.spreadsheets.reader import read_sheet
from mdpkit.rational import fraction

RAGGED = ["Plan", "state,action,next_state,probability,reward,note", '"a,b",go,é,0.25,1,"x, y"', "", "é"]
RAGGED += ['"a,b",go,"a,b",0.75,-2.5']


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_short_rows_in_a_large_file(tmp_path, monkeypatch, newline, encoding):
    monkeypatch.setattr(delimited, "LARGE", 0)
    (path := tmp_path / "model.csv").write_bytes(newline.join(RAGGED).encode(encoding))
    rows = list(mk.load(path, encoding=encoding).transitions())
    assert sorted(rows) == [("a,b", "go", "a,b", 0.75, -2.5), ("a,b", "go", "é", 0.25, 1)]


def test_a_regular_file_is_left_to_arrow(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE", 0)
    monkeypatch.delattr(delimited._Splitter, "_split")
    (path := tmp_path / "model.csv").write_text('s,a,sp,p,r\n"a,""b""",go,"c\nd",1,2\n\n')
    assert list(mk.load(path).transitions()) == [('a,"b"', "go", "c\nd", 1, 2)]


def test_short_rows_are_left_to_arrow(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE", 0)
    monkeypatch.delattr(delimited._Splitter, "_split")
    (path := tmp_path / "model.csv").write_bytes(b's,a,sp,p,r,note\r\na,go,"c,\nd",1,2\r\na,stop,a,1,3,seen\r\nz')
    assert list(mk.load(path).transitions()) == [("a", "go", "c,\nd", 1, 2), ("a", "stop", "a", 1, 3)]


def test_a_large_file_needs_no_arrow(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE", 0)
    monkeypatch.setattr(spreadsheet_writer, "LONG", 0)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    mk.save(mdp := mk.example("bush-taxi"), path := tmp_path / "model.csv")
    assert list(mk.load(path).transitions()) == list(mdp.transitions())


def outcome(path, read, large):
    """What `read` makes of a table, or its refusal: as a small file, or as a large one of many blocks."""
    with pytest.MonkeyPatch.context() as patch:
        if large:
            patch.setattr(delimited, "LARGE", 0)
            patch.setattr(delimited, "_read_lines", lambda file, size: file.read(9) + file.readline())
            patch.setattr(sheets, "EXACT_ROWS", 0)
            patch.setattr(sheet_numbers, "SAMPLE", 1)
        try:
            return read(read_sheet(path, Wanted(("x", "y"))))
        except mk.ModelError as error:
            return str(error)


def tables(cells):
    return st.lists(st.tuples(cells, cells, st.sampled_from(["\n", "\r\n", "\r", "\n\n"])), max_size=5)


texts = st.text('ab ,"\n\t', max_size=4)
quoted = texts.map(lambda text: '"' + text.replace('"', '""') + '"')


@settings(max_examples=200)
@given(rows=tables(st.sampled_from(["a", "é", "", " b"]) | quoted | quoted.map(" {} ".format) | texts))
def test_labels_read_the_same_at_any_size(tmp_path_factory, rows):
    def read(sheet):
        return [[column.cells[code] for code in column.codes] for column in sheet.labels("x", "y")]

    path = tmp_path_factory.getbasetemp() / "labels.csv"
    path.write_bytes(("x,y\n" + "".join(f"{x},{y}{end}" for x, y, end in rows)).encode())
    assert outcome(path, read, large=True) == outcome(path, read, large=False)


NUMERALS = [
    "1",
    "40",
    "",
    "0.5",
    "0,5",
    "2.500",
    "2,500",
    "1.125",
    "1e3",
    " 7",
    "nan",
    "inf",
    "80%",
    "1,000,000",
    "+.5",
]


@settings(max_examples=200)
@given(rows=tables(st.sampled_from(NUMERALS)), separator=st.sampled_from(",;\t"))
def test_numbers_read_the_same_at_any_size(tmp_path_factory, rows, separator):
    def read(sheet):
        return repr([column.astype(float).tolist() for column in sheet.numbers("x", "y")])

    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_bytes("".join(f'"{x}"{separator}"{y}"{end}' for x, y, end in [("x", "y", "\n"), *rows]).encode())
    assert outcome(path, read, large=True) == outcome(path, read, large=False)


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize("chunk", [1, 2, 3, 100])
@pytest.mark.parametrize("chance", [0.1, Fraction(1, 3)])
def test_both_writers_give_the_same_file(tmp_path, monkeypatch, suffix, chunk, chance):
    rows = [((0, 1), "=go", "右", chance, -2), ((0, 1), "=go", "end", 1 - chance, 0.125), ("右", 'a"b', "last", 1, 0)]
    mdp = mk.MDP.from_transitions(rows, 0.9, start="右", states=["end", (0, 1), "右", "last"])
    mk.save(mdp, plain := tmp_path / f"plain{suffix}")
    monkeypatch.setattr(spreadsheet_writer, "LONG", 0)
    monkeypatch.setattr(spreadsheet_writer, "CHUNK", chunk)
    mk.save(mdp, quick := tmp_path / f"quick{suffix}")
    assert quick.read_bytes() == plain.read_bytes()


@given(st.from_regex(r"-?[0-9]{0,7}\.[0-9]{1,8}", fullmatch=True))
def test_a_short_decimal_means_exactly_what_it_says(text):
    assert fraction(parse_number(text)) == Fraction(text)


@pytest.mark.parametrize(
    ("cells", "as_text"),
    [([["S", "#"], [7, "G"]], True), ([["far end", "."], [".", "G"]], False), ([["ab"], ["G"]], False)],
)
def test_a_table_of_plain_marks_is_saved_as_a_text_map(tmp_path, cells, as_text):
    mk.save(maze := mk.grid(cells, 0.8, -1, {"G": 1}), path := tmp_path / "maze.toml")
    assert ('map = """' in path.read_text()) == as_text
    assert list(mk.load(path).transitions()) == list(maze.transitions())


def test_computed_decimals_are_floats_and_fractions_stay_exact(tmp_path):
    """As fractions, Excel's fifteen figures would make loading and saving many times slower."""
    rewards = [f"{reward:.15g}" for reward in np.random.default_rng(0).lognormal(-5, 4, 1200)]
    lines = ["state,action,next_state,probability,reward", *(f"{s},go,{s},1,{r}" for s, r in enumerate(rewards))]
    (path := tmp_path / "model.csv").write_text("\n".join(lines))
    mdp = mk.load(path)
    assert mdp.checked.given is None
    assert mdp.table.rewards.tolist() == list(map(float, rewards))
    path.write_text("\n".join([*lines, "0,odd,0,1,123456789012/987654321013"]))
    assert mk.load(path).outcomes("0", "odd", exact=True)[0][2].as_integer_ratio() == (123456789012, 987654321013)
