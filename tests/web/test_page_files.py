"""Files, downloads and links, in a real Chromium."""

from xml.etree import ElementTree

import pytest

import mdpkit as mk
from mdpkit.formats.toml_writer import model_to_toml

START_VALUE, CAPTION, STATE = "#certificate dd", "#boards figcaption", "#state .state"
MACHINE = """state;action;next state;probability;cost
<b>new</b>;run;<b>new</b>;0,7;1
<b>new</b>;run;worn;0,3;1
worn;run;worn;1;5
worn;mend;<b>new</b>;1;8
"""


def written(value):
    return f"{value:.4f}".replace("-", "−")


def start_value(mdp):
    return written(mk.solve(mdp).start_value)


def test_painting_then_saving_gives_the_painted_model(bench, tmp_path):
    bench.open()
    bench.press("New grid")
    bench.expect("#columns").to_have_value("8")
    mouse, shape = bench.page.mouse, (6, 8)
    bench.choose("Wall")
    mouse.move(*bench.cell(1, 2, shape))
    mouse.down()
    mouse.move(*bench.cell(4, 2, shape))
    mouse.up()
    for brush, amount, cell in [
        ("Terminal", "-2", (2, 6)),
        ("Reward", "-1/2", (0, 3)),
        ("Erase", "1", (3, 2)),
        ("Start", "1", (3, 0)),
    ]:
        bench.choose(brush)
        bench.page.fill("#amount", amount)
        mouse.click(*bench.cell(*cell, shape))
    plan = ["........", "..#.....", "..#.....", "........", "..#.....", "........"]
    wanted = mk.grid(plan, 0.8, -0.04, {(0, 7): 1, (2, 6): -2}, 0.95, rewards={(0, 3): -0.5}, start=(3, 0))
    bench.shows(START_VALUE, start_value(wanted))
    assert list(mk.load(bench.download("Model", "TOML", tmp_path)).transitions()) == list(wanted.transitions())
    bench.press("Undo")
    bench.shows(START_VALUE, start_value(wanted.with_start((5, 0))))
    bench.type("#columns", "10")
    bench.shows("#certificate div:last-child dd", "57")


def test_a_spreadsheet_of_costs_asks_for_a_discount_and_its_labels_stay_text(bench, tmp_path):
    (path := tmp_path / "machine.csv").write_text(MACHINE)
    bench.open()
    bench.upload("machine.csv", MACHINE)
    bench.shows("#fault", "no discount")
    bench.expect("#boards").to_be_hidden()
    bench.press("γ = 0.9")
    bench.shows("#certificate", f"Mean cost of the states{start_value(mk.load(path, 0.9))}")
    bench.shows(STATE, "<b>new</b>")
    bench.shows("#backup", "V(<b>new</b>)= min(")
    saved = mk.load(bench.download("Model", "Excel", tmp_path), 0.9)
    assert list(saved.transitions()) == list(mk.load(path).transitions())


def test_the_worksheet_the_key_and_the_figure_follow_the_sliders(bench, tmp_path):
    bench.open(model="courier")
    bench.type("[name=discount-typed]", "1/2")
    answer = f"{mk.solve(mk.example('courier', discount=0.5), horizon=2).value('a'):.4f}"
    assert answer in bench.download("Answer key", "HTML", tmp_path).read_text()
    worksheet = bench.download("Worksheet", "HTML", tmp_path).read_text()
    assert "The courier" in worksheet
    assert answer not in worksheet
    assert bench.download("Figure", "PNG", tmp_path).read_bytes().startswith(b"\x89PNG")
    bench.choose("Worked solution")
    bench.shows("#solution", answer)


def test_a_reload_and_a_copied_link_restore_everything(bench):
    bench.open(model="courier")
    bench.choose("Wall")
    bench.page.mouse.click(*bench.cell(2, 0, (3, 2)))
    bench.shows("#certificate div:last-child dd", "5")
    bench.type("[name=failure-typed]", "1/3")
    bench.choose("Inspect")
    bench.page.mouse.click(*bench.cell(1, 0, (3, 2)))
    bench.choose("Value iteration")
    bench.press("Step forward")
    bench.choose("Q")
    bench.page.select_option("#lang", "fr")
    bench.settle()
    bench.press("Copier le lien")
    bench.shows("#done", "Lien copié")
    seen = bench.page.inner_text("#inspector"), bench.pixels()
    link = bench.page.evaluate("navigator.clipboard.readText()")
    for arrive in (bench.page.reload, lambda: (bench.page.goto("about:blank"), bench.page.goto(link))):
        arrive()
        bench.settle()
        assert (bench.page.inner_text("#inspector"), bench.pixels()) == seen
        bench.expect("[name=failure-typed]").to_have_value("1/3")


def test_errors_appear_in_words_and_lose_nothing(bench):
    bench.open(model="twelve-cells")
    value = bench.page.inner_text(START_VALUE)
    bench.upload("broken.csv", "state,action,next_state,probability,reward\na,go,b,0.5,1\n")
    bench.shows("#reader .fault", "broken.csv")
    bench.shows("#reader .fault", "0.5")
    bench.press("Close")
    bench.type("[name=discount-typed]", "1.5")
    bench.shows("#fault", "1.5")
    bench.expect(START_VALUE).to_be_hidden()
    bench.press("Undo")
    bench.expect(START_VALUE).to_be_visible()
    bench.shows(START_VALUE, value)


def test_the_figure_is_the_picture_on_the_screen(bench, tmp_path):
    def texts(path):
        return [text.text for text in ElementTree.parse(path).findall("{*}text")]

    bench.open(model="twelve-cells", method="learning", steps=100, step=10)
    caption = bench.page.locator(f"{CAPTION} > *").all_inner_texts()
    assert caption[0] == "Q-learning after 20 steps"
    values = bench.download("Figure", "SVG", tmp_path)
    assert {*caption, "The certified optimum", "0.374"} <= set(texts(values))
    assert values.read_text().count('<polygon points="') > values.read_text().count('fill="#b0179b"') > 1  # the marks
    bench.choose("Policy")
    assert "0.374" not in texts(bench.download("Figure", "SVG", tmp_path))
    assert bench.download("Figure", "PDF", tmp_path).read_bytes().startswith(b"%PDF")


def test_the_encoding_and_the_columns_of_a_file_are_chosen_in_the_page(bench):
    bench.open()
    bench.upload("été.csv", "de;choix;vers;fois;prix;note\nusé;réparer;usé;1;2,5;x\n", "cp1252")
    bench.shows("#reader .fault", "not utf-8")
    bench.page.select_option("#reader [name=encoding]", "cp1252")
    bench.shows("#reader table", "réparer")
    for role, heading in zip(
        ["state", "action", "next_state", "probability", "cost"], ["de", "choix", "vers", "fois", "prix"], strict=True
    ):
        bench.page.select_option(f"#reader [name={role}]", heading)
    bench.press("Open")
    bench.press("γ = 0.9")
    bench.shows("#certificate", "Mean cost of the states25.0000")
    bench.shows("#description", "Columns not used: note")


def test_a_model_with_measures_asks_for_its_objective(bench, tmp_path):
    rows = [("a", "fast", "end", 1, {"cost": 5, "hours": 1}), ("a", "slow", "end", 1, {"cost": 2, "hours": 3})]
    bench.open(lang="fr")
    bench.page.set_input_files(
        "#file",
        {
            "name": "trip.toml",
            "mimeType": "text/plain",
            "buffer": model_to_toml(mk.MDP.from_transitions(rows, 1)).encode(),
        },
    )
    bench.shows("#fault", "Choisissez l’objectif")
    bench.page.select_option("#lang", "en")
    for objective, value in (("minimize cost", "2.0000"), ("maximize hours", "3.0000"), ("minimize hours", "1.0000")):
        bench.page.select_option("[name=objective]", objective)
        bench.shows(START_VALUE, value)
    assert mk.solve(mk.load(bench.download("Model", "TOML", tmp_path))).start_value == pytest.approx(1)
