"""The exports, read as Moodle's and Canvas's importers read them."""

import base64
import html
import re
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from course.students import SWEEPS, sweeps

import mdpkit as mk
from mdpkit.course import Assignment, write_class

BOX = re.compile(r"\{(\d+):([A-Z_]+):(.*?)\}")
ODD = "{1:NM:=5} {#1} ~=a#b \\} <script>&amp; @@PLUGINFILE@@ $$x$$ [box1]"
AWKWARD = f"""
discount = 0.9
transitions = [["s", '{ODD}', "e", 1, "x"], ["s", "=no", "e", 1, 0], ["t", "go", "s", 1, 1]]
parameters = {{ x = 1 }}
vary = {{ x = [1, 2] }}
[exercise]
title = "A/B <i>"
[[exercise.questions]]
show = "optimum"
states = ["s"]
points = 1
[[exercise.questions]]
show = "optimum"
states = ["t"]
points = 3
"""


@pytest.fixture(scope="module")
def courier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("courier")
    return folder, write_class(Assignment(SWEEPS), 3, folder, format="text", exports=["moodle", "qti"])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    write_class(Assignment(AWKWARD), 1, folder, format="text", exports=["moodle", "qti"])
    return folder


def clozes(folder):
    return ElementTree.parse(folder / "moodle.xml").findall("question[@type='cloze']")


def assessment(folder):
    package = ZipFile(folder / "qti.zip")
    files = [file.get("href") for file in ElementTree.fromstring(package.read("imsmanifest.xml")).findall(".//{*}file")]
    assert sorted(package.namelist()) == sorted(["imsmanifest.xml", *files])
    return ElementTree.fromstring(package.read(files[0])), files[1:]


def test_moodle_accepts_rounded_answers_and_refuses_wrong_ones(courier):
    folder, variants = courier
    for question, variant in zip(clozes(folder), variants, strict=True):
        boxes = BOX.findall(question.findtext("questiontext/text"))
        for (_, kind, accepted), right in zip(boxes, sweeps(variant.draw).values(), strict=True):
            if kind == "MULTICHOICE":
                assert f"={right}" in accepted.split("~")
                continue
            answer, margin = map(float, accepted.removeprefix("=").split(":"))
            assert abs(round(right, 2) - answer) <= margin < 0.006
        assert f"{sweeps(variant.draw)['1', 'V_2(a)']:.3f}"[:-1].lstrip("-") in question.findtext(
            "generalfeedback/text"
        )


def test_moodle_keeps_text_as_text_and_weights_in_proportion(awkward):
    (question,) = clozes(awkward)
    text = question.findtext("questiontext/text")
    boxes = BOX.findall(text)
    assert [weight for weight, _, _ in boxes] == ["1"] * 4 + ["6"] * 2
    assert [html.unescape(html.unescape(option)) for option in boxes[3][2].split("~")] == [f"={ODD}", "=no"]
    assert not re.search("(?<!&amp;)#", boxes[3][2])  # which would begin a choice's feedback
    assert not boxes[3][2].split("~")[1].startswith("=")
    assert not re.search(r"[{}$\\]|<script", BOX.sub("", text))
    assert ODD in html.unescape(text)
    assert (
        ElementTree.parse(awkward / "moodle.xml").findtext("question/category/text") == "$course$/top/A//B &#60;i&#62;"
    )


def test_moodle_holds_each_picture_that_it_shows(awkward):
    for field in clozes(awkward)[0].findall("*[@format]"):
        (file,) = field.findall("file")
        assert re.findall(r'@@PLUGINFILE@@/(.*?)"', field.findtext("text")) == [file.get("name")]
        assert base64.b64decode(file.text).startswith(b"\x89PNG")


def test_canvas_draws_one_variant_and_lists_each_rounding(courier):
    folder, variants = courier
    (group,) = assessment(folder)[0].findall(".//{*}section/{*}section")
    assert (group.findtext(".//{*}selection_number"), group.findtext(".//{*}points_per_item")) == ("1", "56")
    for item, variant in zip(group.findall("{*}item"), variants, strict=True):
        blanks = item.findall(".//{*}response_lid")
        in_text = re.findall(r"\[(\w+)\]", item.findtext("{*}presentation/{*}material/{*}mattext"))
        assert [f"response_{name}" for name in in_text] == [blank.get("ident") for blank in blanks]
        for blank, right in zip(blanks, sweeps(variant.draw).values(), strict=True):
            accepted = [label.findtext(".//{*}mattext") for label in blank.findall(".//{*}response_label")]
            if isinstance(right, str):
                assert right in accepted
                continue
            assert all(abs(float(text) - right) < 0.00501 for text in accepted)
            assert {2, 3, 4} <= {len(text.partition(".")[2]) for text in accepted}


def test_canvas_gets_a_group_for_each_question_where_points_differ(awkward):
    root, pictures = assessment(awkward)
    assert [points.text for points in root.findall(".//{*}points_per_item")] == ["1", "3"]
    text = root.findtext(".//{*}presentation/{*}material/{*}mattext")
    assert re.findall(r'%24IMS-CC-FILEBASE%24/(.*?)"', text) == pictures != []
    assert text.count("[box1]") == 1


def test_no_text_is_longer_than_canvas_takes(tmp_path):
    def exported(*sweeps):
        text = SWEEPS.partition("[[exercise")[0]
        text += "".join(
            f'[[exercise.questions]]\nshow = "value-iteration"\nsweeps = {n}\nq_tables = {n}\n' for n in sweeps
        )
        write_class(Assignment(text), 1, tmp_path, format="text", exports=["qti"])
        return assessment(tmp_path)[0].findall(".//{*}presentation/{*}material/{*}mattext")

    assert [8_000 < len(text.text) < 16_384 for text in exported(10, 10)] == [True, True]
    with pytest.raises(mk.ModelError, match="Question 1 is too long for Canvas"):
        exported(20)
