"""The quick ways of reading and writing give what the plain ones do."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.formats.numerals import parse_number
from mdpkit.formats.spreadsheets import delimited
from mdpkit.formats.spreadsheets import writer as spreadsheet_writer
from mdpkit.rational import fraction

RAGGED = ["Plan", "state,action,next_state,probability,reward,note", '"a,b",go,é,0.25,1,"x, y"', "", "é"]
RAGGED += ['"a,b",go,"a,b",0.75,-2.5']


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_short_rows_stay_with_the_quick_reader(tmp_path, monkeypatch, newline, encoding):
    monkeypatch.setattr(delimited, "LARGE", 0)
    monkeypatch.delattr(delimited, "gather")
    (path := tmp_path / "model.csv").write_bytes(newline.join(RAGGED).encode(encoding))
    rows = list(mk.load(path, encoding=encoding).transitions())
    assert sorted(rows) == [("a,b", "go", "a,b", 0.75, -2.5), ("a,b", "go", "é", 0.25, 1)]


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize("chunk", [1, 2, 3, 100])
@pytest.mark.parametrize("chance", [0.1, Fraction(1, 3)])
def test_both_writers_give_the_same_file(tmp_path, monkeypatch, suffix, chunk, chance):
    rows = [((0, 1), "=go", "右", chance, -2), ((0, 1), "=go", "end", 1 - chance, 0.125), ("右", 'a"b', "last", 1, 0)]
    mdp = mk.MDP.from_transitions(rows, states=["end", (0, 1), "右", "last"])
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
