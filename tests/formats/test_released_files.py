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
