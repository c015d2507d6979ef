"""Files that earlier releases wrote still open, whole. Never write the files in `released` again."""

from fractions import Fraction
from pathlib import Path

import pytest

import mdpkit as mk
from mdpkit.cli import main

FOLDER = Path(__file__).with_name("released")


@pytest.mark.parametrize("suffix", ["toml", "npz", "csv", "tsv", "xlsx"])
def test_a_list_of_transitions(suffix):
    mdp, is_whole = mk.load(FOLDER / f"machine.{suffix}"), suffix in ("toml", "npz")
    assert list(mdp.transitions(exact=True)) == [
        ("new", "run", "new", Fraction(2, 3), 0),
        ("new", "run", "usé", Fraction(1, 3), Fraction(9, 8)),
        ("usé", "run", "usé", 1, 40),
        ("usé", "=sell", (0, 1) if is_whole else "(0, 1)", 1, 250),
    ]
    assert mdp.minimize
    assert (mdp.discount, mdp.start) == ((0.9, {"new": 0.25, "usé": 0.75}) if is_whole else (None, None))


@pytest.mark.parametrize("suffix", ["toml", "npz"])
def test_a_grid(suffix):
    mdp = mk.load(FOLDER / f"grid.{suffix}")
    assert (mdp.layout.states.shape, mdp.start) == ((3, 2), {"d": 1})
    assert mk.solve(mdp, exact=True).value("a") == Fraction(219, 236)


def test_an_exercise(capsys):
    assert main(["explain", str(FOLDER / "exercise.toml"), "--exact", "--lang", "fr"]) == 0
    key = capsys.readouterr().out
    for part in ("Le taxi-brousse", "6.1", "6.2", "6.3", "6.4", "attendre", "1719/200", "1620/109", "114"):
        assert part in key


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_labels_that_look_like_slips_or_errors(suffix):
    mdp = mk.load(FOLDER / f"look-alikes.{suffix}")
    assert list(mdp.transitions()) == [
        ("worn", "run", "worn", 1, 1.234),
        ("wron", "repair", "in stock", 1, 1000),
        ("in stock", "done", "#N/A", 1, -2.5),
        ("in_stock", "#REF!", "state", 1, 0),
        ("state", "action", "Worn", 1, 100.125),
    ]
    assert [note.split(",")[0] for note in mdp.notes] == [
        "The state 'wron' is never reached",
        "The state 'in_stock' is never reached",
        "#N/A is read as a label",
        "#REF! is read as a label",
    ]


@pytest.mark.parametrize(
    ("saved", "edited"),
    [
        ("\n", "\r\n"),
        ("next_state", "Next state"),
        ("worn,1,", "worn,100%,"),
        ("Worn,,,,\n", ""),
        ("Worn,,,,\n", "Worn,,,,\nworn,wait,worn,1,0\n"),
        ("wron,", "WORN,"),
    ],
)
def test_the_same_labels_are_refused_in_a_table_that_was_edited(tmp_path, saved, edited):
    (path := tmp_path / "model.csv").write_bytes(
        (FOLDER / "look-alikes.csv").read_text().replace(saved, edited).encode()
    )
    with pytest.raises(mk.ModelError, match=r"is the error #N/A|is never reached"):
        mk.load(path)


@pytest.mark.parametrize("ask", [mk.solve, mk.explain, mk.to_gymnasium, lambda mdp: mk.evaluate(mdp, "uniform")])
def test_a_likely_slip_is_not_solved_until_it_is_declared(tmp_path, ask):
    """A person may type a table just as it was saved."""
    text = "state,action,next_state,probability,cost\nworn,run,worn,1,40\nwron,repair,worn,1,3\n"
    (path := tmp_path / "model.csv").write_text(text)
    with pytest.raises(mk.ModelError, match="Row 3: the state 'wron' is never reached"):
        ask(mdp := mk.load(path, 0.5))
    mk.save(mdp, path)
    assert list(mk.load(path).transitions()) == list(mdp.transitions())
    assert mk.solve(mk.load(path), exact=True).value("wron") == 43
