"""Files that are opened and downloaded, and what a link holds of them."""

import io
import re
import tomllib
import zipfile
from base64 import b64decode, b64encode

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit import examples
from mdpkit.web.files.toml_edits import without_comments
from mdpkit.web.sources import find_source

HEADER = ["state", "action", "next_state", "probability", "reward"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def downloaded(server, model, what="model", format="toml", **settings):
    file = server.ask("download", model=model, what=what, format=format, set=settings)
    return file["name"], b64decode(file["content"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("book.xlsx", workbook(model=[[*HEADER, "note"], ["a", "go", "b", 1, 2, "SECRET"]], hidden=[["SECRET", 9]])),
        ("table.csv", f"SECRET title\n{','.join(HEADER)},note\na,go,b,1,2,SECRET\n".encode()),
        ("model.toml", b"# SECRET\ntransitions = [['a', 'go', 'b', 1, 2]]  # SECRET\n"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_link_holds_the_model_alone_and_the_file_still_comes_back_whole(server, name, content):
    linked = find_source(model := server.upload(name, content))
    assert "SECRET" not in linked.toml
    assert list(linked.model.transitions()) == [("a", "go", "b", 1, 2)]
    assert downloaded(server, model, format=name.split(".")[1]) == (name, content)


def test_a_changed_workbook_does_not_take_the_name_of_the_whole_one(server):
    model = server.upload("book.xlsx", workbook(model=[HEADER, ["a", "go", "b", 1, 2]], notes=[["mine"]]))
    assert downloaded(server, model, format="xlsx", discount="0.5")[0] == "book-model.xlsx"


@given(st.text("#'\"\\\n a", max_size=8), st.sampled_from(['"', "'", '"""', "'''"]))
def test_taking_out_comments_changes_no_value(text, quote):
    document = f"# it's \"\na = {quote}{text}{quote} # SECRET '\nb = ['#'] # SECRET\n"
    try:
        wanted = tomllib.loads(document)
    except tomllib.TOMLDecodeError:
        return
    assert tomllib.loads(without_comments(document)) == wanted
    assert "SECRET" not in without_comments(document)


@pytest.mark.parametrize(
    ("name", "settings", "changes"),
    [
        ("courier", {"discount": "1/3", "failure": "0.3", "slip": "none"}, {"success": 0.7, "slip": "none"}),
        ("happy-end", {"discount": "1/3", "moves": "4"}, {"moves": 4}),
        ("bush-taxi", {"discount": "1/3"}, {}),
    ],
)
def test_an_exercise_is_downloaded_with_its_new_numbers_and_all_its_text(server, tmp_path, name, settings, changes):
    text = "# my note\n" + examples.source(name)
    file, content = downloaded(server, server.upload("mine.toml", text), **settings)
    (path := tmp_path / file).write_bytes(content)
    assert file == "mine.toml"
    assert content.startswith(b"# my note")
    assert tomllib.loads(content.decode())["exercise"] == tomllib.loads(text)["exercise"]
    assert list(mk.load(path).transitions()) == list(mk.example(name, **changes).transitions())
    assert 3 * mk.load(path).discount == 1


def test_a_painted_exercise_has_another_name(server):
    model = server.ask("paint", model="courier", brush="wall", cells=[4])["model"]
    assert downloaded(server, model)[0] == "courier-painted.toml"


@pytest.mark.parametrize("format", ["tex", "md"])
def test_a_key_comes_with_its_graphs(server, format):
    name, content = downloaded(server, "bowl", "key", format)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        figures = re.findall(r"[\w-]+-figure-\d+\.\w+", archive.read(f"bowl-key.{format}").decode())
        assert name == "bowl-key.zip"
        assert figures
        assert set(archive.namelist()) == {f"bowl-key.{format}", *figures}


def test_a_sheet_can_be_chosen(server):
    content = workbook(one=[HEADER, ["a", "go", "b", 1, 1]], two=[HEADER, ["a", "go", "b", 1, 2]], hidden=[["x"]])
    file = {"name": "two.xlsx", "content": b64encode(content).decode()}
    with pytest.raises(mk.ModelError, match="all hold a table"):
        server.ask("open", **file)
    assert server.ask("preview", **file)["sheets"] == ["one", "two"]
    assert find_source(server.ask("open", **file, sheet="two")["model"]).model.outcomes("a", "go") == [("b", 1, 2)]


def test_an_exercise_in_another_encoding_keeps_its_questions(server):
    text = examples.source("two-state") + "\n[exercise]\ntitle = 'Été'\n"
    file = {"name": "old.toml", "content": b64encode(text.encode("cp1252")).decode()}
    assert "Été" in server.ask("solution", **server.ask("open", **file, encoding="cp1252"))["html"]
