import re
import tomllib
from fractions import Fraction as F
from pathlib import Path

import pytest
from worked.reading import assert_shows, lines_of

import mdpkit as mk
from mdpkit import examples

KEY = tomllib.loads(Path(__file__).with_name("answer_key.toml").read_text("utf-8"))


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", KEY)
def test_each_example_gives_its_key(name, exact):
    expected = re.sub(r"(\S+?)=(\S+)", r"\1" if exact else r"\2", KEY[name])
    assert_shows(mk.explain(name, exact=exact), *expected.splitlines())


def test_a_question_in_fractions_also_has_the_decimals():
    assert_shows(mk.explain("rice-fields"), "w* = 47/21 ≈ 2.2381", "J(w*) = 17/63 ≈ 0.2698", "J(0) = 106/3 ≈ 35.3333")


def test_the_treasure_hunt():
    key = mk.explain("treasure", changes={"n": 4, "treasure": (1, 2), "start": (3, 0)}, exact=True)
    values = [[-2, -1, 0, -1], [-1, 0, None, 0], [-2, -1, 0, -1], [-3, -2, -1, -2]]
    rows = [f"({r}, {c}) {v} ..." for r, row in enumerate(values) for c, v in enumerate(row) if v is not None]
    assert_shows(key, *rows, "Here that is 1 - K.", "Every path that arrives returns 1, ...", "... worth 729/1000.")
    assert_shows(key, "(3, 0) -3 up, right")


def test_a_backup_from_typed_values_differs_in_the_last_digit():
    key = mk.explain("courier", values={"a": 0.928, "c": 0.928, "b": 0.7161, "d": 0.3578})
    assert_shows(key, "c 0.9280 -0.6720 0.4356 0.5882 0.9280 up")


def test_figures_with_more_digits():
    assert_shows(mk.explain("harbour", digits=12), "... γ = 0.584803547643.")
    starts = [
        "0.788094203461",
        "0.851516490680",
        "0.296899093579",
        "0.906802633440",
        "0.439952972580",
        "-0.960596010000",
    ]
    assert_shows(
        mk.explain("happy-end", digits=12), *(f"... {value} up{', down' * ('-' in value)}" for value in starts)
    )
    swept = "6104439757 7662066933 9281802534 4872002588 5849338188 3738135293 3266182783 4275420219 1888242830"
    assert_shows(mk.explain("twelve-cells", digits=10), *(f"... 0.{digits}" for digits in swept.split()))


def changed_copy(tmp_path, name, old, new):
    assert old in examples.source(name)
    (tmp_path / "copy.toml").write_text(examples.source(name).replace(old, new), "utf-8")
    return mk.explain(tmp_path / "copy.toml", exact=True)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        (
            "sowing",
            "established = 0.6",
            "established = 0.8",
            ["Best choice: groundnut, with an expected value of 28/5."],
        ),
        ("sowing", "[0.8, 0.3]", '["90%", "1/10"]', ["favourable 29/50 27/29 ... groundnut"]),
        ("harbour", "success = 0.7", "success = 0.6", ["(0, 2) right (0, 2) 4/5 0 1"]),
        ("harbour", "0, 10]", "0, 16]", ["1/2 2 2 A, B", "... γ = 1/2.", "9/10 160"]),
        ("courier", "step_reward = -0.1", "step_reward = -0.2", ["= 19/25 + 9/100 V(b) + 9/100 V(c)"]),
        (
            "courier",
            "step_reward = -0.1",
            "step_reward = -1",
            ["The first sweep with a positive value in d: none. ..."],
        ),
        ("courier-q-learning", "alpha = 0.4", "alpha = 0.5", ["9 c up 1 M 0 1 1/2 3/4"]),
        ("courier-q-learning", "step_reward = -0.1", "step_reward = -0.5", ["1 1 d up -1/2 b 0 -1/2 0 -1/5"]),
        ("rice-fields", "[4, 9]", "[4, 10]", ["J′(w) = 14 w - 34", "w* = 17/7"]),
        ("bowl", "[0, 4]", "[0, 5]", ["w₂ ... -1 endless oscillation"]),
        ("bush-taxi", '"V", 1, 1]', '"V", 1, 3]', ["V wait 30 30 wait"]),
        ("twelve-cells", "success = 0.8", "success = 1", ["(0, 1) ... 43/50 right"]),
        ("happy-end", "needed = 4", "needed = 5", ["... 59049/100000."]),
    ],
)
def test_a_changed_number_gives_the_new_key(tmp_path, name, old, new, expected):
    assert_shows(changed_copy(tmp_path, name, old, new), *expected)


@pytest.mark.parametrize("name", KEY)
def test_authors_texts_hold_no_canned_figure(name):
    exercise = tomllib.loads(examples.source(name))["exercise"]
    texts = [
        exercise["statement"],
        *(question.get(part, {}) for question in exercise["questions"] for part in ("text", "answer")),
    ]
    assert not re.findall(r"\d[.,/]\d|\d\d", re.sub(r"'when': '[^']*'", "", str(texts)))


def test_a_plain_model_gets_three_sweeps_and_its_optimum():
    key = mk.explain(mk.example("courier"), exact=True)
    assert_shows(key, "Sweep 1: ...", "Sweep 2: ...", "Sweep 3: ...", "3 22569/25000 ...", f"a ... {F(219, 236)} right")
    assert not any(line.startswith("Sweep 4") for line in lines_of(key))
