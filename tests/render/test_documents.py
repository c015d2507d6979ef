import os
import re
import shutil
import subprocess
from fractions import Fraction as F
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from worked.reading import assert_shows

import mdpkit as mk
from mdpkit import examples
from mdpkit.render.documents.style import Style
from mdpkit.words import LANGUAGES, templates
from mdpkit.worked import topics

EXERCISES = [name for name in sorted(examples.files()) if "[exercise]" in examples.source(name)]
LABELS = ["a_1 & 50%", "<b>", "$x$ #1", "{y}^~\\input", "[k](u)|*z*", "1--2 `q`", "été Ж 状態"]
TITLE = "<script>$5 & 10%</script> \\end"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def awkward(folder, labels=LABELS, **options):
    rows = [[label, action, labels[0], 1, count] for label in labels for count, action in enumerate(labels[:2])]
    quoted = ", ".join(str(row).replace("\\\\", "\\") for row in rows)
    text = f"discount = 0.5\ntransitions = [{quoted}]\n"
    text += f"[exercise]\ntitle = '{TITLE}'\nstatement = '1. {TITLE} `x_1_2^*^3 % y`'"
    (folder / "awkward.toml").write_text(text, "utf-8")
    return mk.explain(folder / "awkward.toml", **options)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_labels_stay_text(tmp_path, format):
    written = awkward(tmp_path, show=["equations", "optimum"]).render(format)
    if format != "text":
        page = Page(MarkdownIt("commonmark").enable("table").render(written) if format == "markdown" else written)
        assert not page.tags & {"b", "script", "a", "em", "code", "ol"}
        written = page.text
    assert TITLE in written
    assert all(f"Q({label}, <b>)" in written for label in LABELS)


@pytest.fixture
def tex():
    if not (shutil.which("xelatex") and shutil.which("pdftotext")):
        assert os.environ.get("CI") != "true", "CI must install TeX and Poppler"
        pytest.skip("needs xelatex and pdftotext")


def text_of(pdf):
    return "".join(
        subprocess.run(["pdftotext", "-raw", pdf, "-"], capture_output=True, encoding="utf-8").stdout.split()
    )


def test_latex_compiles_with_labels_as_text(tex, tmp_path):
    awkward(tmp_path).save(tmp_path / "key.pdf")
    for label in [TITLE, *LABELS]:
        assert "".join(label.split()) in text_of(tmp_path / "key.pdf")


def test_a_character_that_no_font_has_is_named(tex, tmp_path):
    key = mk.explain(mk.MDP.from_transitions([(state, "😀", "end", 1, 1) for state in range(7)], 1), "optimum")
    with pytest.raises(mk.ModelError, match="There is no 😀"):
        key.save(tmp_path / "key.pdf")


def test_pdflatex_compiles_french_with_its_figure(tex, tmp_path):
    mk.explain("sowing", lang="fr", exact=True).save(tmp_path / "le corrigé.tex")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "le corrigé.tex"],
        cwd=tmp_path,
        check=True,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert "Espérancedechaqueaction" in text_of(tmp_path / "le corrigé.pdf")


@pytest.mark.parametrize(
    ("name", "lang", "blank", "words"), [("bush-taxi", "zh", False, "策略迭代"), ("courier", "ja", True, "価値反復")]
)
def test_latex_compiles_in_chinese_and_japanese(tex, tmp_path, name, lang, blank, words):
    mk.explain(name, lang=lang, blank=blank).save(tmp_path / "key.pdf")
    assert words in text_of(tmp_path / "key.pdf")


def test_html_is_one_file_with_its_figure():
    page = Page(mk.explain("sowing").render("html"))
    assert "img" in page.tags
    assert all(link.startswith("data:") for link in page.links)
    assert "<table" in mk.explain("harbour")._repr_html_()


def test_markdown_gets_its_figure_beside_it(tmp_path):
    mk.explain("bowl").save(tmp_path / "key.md")
    (link,) = Page(MarkdownIt().render((tmp_path / "key.md").read_text("utf-8"))).links
    assert b"<svg" in (tmp_path / link).read_bytes()


@pytest.mark.parametrize("name", EXERCISES)
def test_a_worksheet_keeps_the_questions_and_gives_nothing_away(name):
    key = mk.explain(name, digits=7)
    sheet, questions = key.worksheet().render(), re.findall(r"^\d\.\d  .*", key.render(), re.MULTILINE)
    assert questions == re.findall(r"^\d\.\d  .*", sheet, re.MULTILINE) != []
    assert "______" in sheet
    assert not re.search(r"\.\d{7}|\b(93|16|11)\b|₁₆|Markov property", sheet)


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_a_key_and_its_worksheet_say_which_they_are(format):
    key = mk.explain("harbour", lang="fr")
    for document, word, other in [(key, "corrigé", "énoncé"), (key.worksheet(), "énoncé", "corrigé")]:
        assert f"— {word}" in document.render(format)
        assert other not in document.render(format)


def test_a_worksheet_keeps_its_whole_statement_and_has_room_for_every_answer(tmp_path):
    text = "discount = 0.5\ntransitions = [['s', 'go', 's', 1, 3]]\n[exercise]\nshow = ['transitions', 'optimum']\n"
    (tmp_path / "mine.toml").write_text(text + "[[exercise.questions]]\ntext = 'Why?'")
    sheet = mk.explain(tmp_path / "mine.toml", blank=True)
    assert_shows(sheet, "s go s 1.0000 3 1.0000", "s 6.0000 6.0000 go", "1 Why?", "." * 96)


def test_the_grid_of_a_worksheet_holds_no_value():
    assert not re.search(r"\d\.\d{4}", mk.explain("cliff-walking", "optimum", blank=True).render())


def test_every_phrase_in_the_code_is_translated():
    source = "".join(path.read_text("utf-8") for path in Path(topics.__file__).parent.parent.rglob("*.py"))
    tables = "|".join({key.partition(".")[0] for key in templates("documents", "en")})
    keys = {*re.findall(rf'"((?:{tables})\.[a-z-]+)"', source), *(f"heading.{name}" for name in topics.TOPICS)}
    assert len(keys) > 100
    assert keys <= templates("documents", "en").keys()


@pytest.mark.parametrize("name", EXERCISES)
def test_examples_are_whole_in_every_language(name):
    for lang in LANGUAGES[1:]:
        shown = mk.explain(name, lang=lang).render()
        assert not re.search(r"\b(the|and|with|state|wait|right)\b", shown)
    assert not re.search(r"\d\.\d\d", mk.explain(name, lang="fr").render())


def test_french_has_decimal_commas_and_semicolons_between_numbers():
    assert_shows(mk.explain("bowl", lang="fr"), "w* = (0,0000 ; 0,0000)", "1 1,2000 -0,6000 2,4000 -4,8000 2,8800")


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (F(1, 20000), "0.0001"),
        (F(-1, 20000), "-0.0001"),
        (F(-1, 30000), "0.0000"),
        (F(10**20 // 20000 - 1, 10**20), "0.0000"),  # as a float this is a half
        (F(99999, 100000), "1.0000"),
        (0.00015, "0.0002"),
        (float("-inf"), "-∞"),
    ],
)
def test_numbers_are_rounded_from_the_exact_value(value, shown):
    assert Style().result(value) == shown


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0.1425, "0.1425"), (F(2, 3), "2/3"), (F(1, 30001), "0.00003333"), (1e-13, "0.00000000000010000")],
)
def test_a_given_number_is_never_rounded_away(value, shown):
    assert Style().given(value) == shown
