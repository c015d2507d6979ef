from fractions import Fraction

import numpy as np
import pytest
from scipy.io import savemat

import mdpkit as mk

ROWS = [
    ("a", "slow", "a", 0.5, {"time, in h": 1, "risque é": Fraction(1, 3)}),
    ("a", "slow", "b", 0.5, 0),
    ("a", "fast", "b", 1, {"time, in h": 4.5}),
    ("b", "stay", "b", 1, {"risque é": 2}),
]
SHEET = "state,action,next_state,probability,{}\na,go,a,0.5,{}\na,go,b,0.5,{}\nb,stay,b,1,{}\n"


def paid(mdp):
    return {name: mdp.with_objective(maximize=name).numbers(True).table.rewards.tolist() for name in mdp.measures}


@pytest.fixture
def load(tmp_path):
    def loaded(text, name="model.csv"):
        (tmp_path / name).write_text(text)
        return mk.load(tmp_path / name, 0.5)

    return loaded


@pytest.mark.parametrize("suffix", ["toml", "npz", "csv", "tsv", "xlsx", "parquet"])
@pytest.mark.parametrize("objective", [{}, {"maximize": "risque é"}, {"minimize": {"time, in h": 2, "risque é": -0.5}}])
def test_every_format_keeps_measures_and_the_objective(tmp_path, suffix, objective):
    mdp = mk.MDP.from_transitions(ROWS, 0.5)
    mdp = mdp.with_objective(**objective) if objective else mdp
    mk.save(mdp, tmp_path / f"model.{suffix}")
    back = mk.load(tmp_path / f"model.{suffix}")
    assert list(paid(back).items()) == list(paid(mdp).items())
    assert (back.objective, back.notes) == (mdp.objective, mdp.notes)


@pytest.mark.parametrize("suffix", ["toml", "npz", "csv"])
def test_a_grid_keeps_its_measures(tmp_path, suffix):
    mdp = mk.grid("S H G", 0.8, {"time": 1}, {"G": 0}, 1, rewards={"H": {"risk": 5}}, reward_on="occupancy")
    mk.save(mdp, tmp_path / f"grid.{suffix}")
    assert paid(mk.load(tmp_path / f"grid.{suffix}")) == paid(mdp)


def test_further_columns_are_measures_beside_the_cost(load):
    mdp = load(SHEET.format("Cost (EUR),blocked,id,remark", "1,,1,x", "3,,2,y", "0,1,3,z"))
    assert paid(mdp) == {"Cost (EUR)": [2, 0], "blocked": [0, 1]}
    assert str(mdp.objective) == "minimize Cost (EUR)"
    assert mdp.with_objective(maximize="cost").objective.weights == {"Cost (EUR)": 1}
    assert "id, remark" in mdp.notes[0]


def test_rival_amounts_leave_the_objective_open(load):
    mdp = load(SHEET.format("cost,QALY", "1,1", "3,0.5", "0,0"))
    assert (paid(mdp), mdp.objective) == ({"cost": [2, 0], "QALY": [0.75, 0]}, None)


def test_a_column_with_a_doubtful_gap_is_no_measure(load):
    mdp = load(SHEET.format("cost,risk", "1,2", "3,", "0,0"))
    assert not mdp.measures
    assert "Row 3: the risk is missing" in mdp.notes[1]
    with pytest.raises(mk.ModelError, match="Row 3: the qaly is missing"):
        load(SHEET.format("cost,qaly", "1,2", "3,", "0,0"))


def test_toml_takes_formulas_and_names_its_objective(load):
    text = 'minimize = "cost"\ntransitions = [["a", "go", "a", 1, {cost = "2 * p", risk = 1}]]\n[parameters]\np = 3'
    mdp = load(text, "model.toml").with_parameters(p=4)
    assert mk.solve(mdp).value("a") == pytest.approx(16)


def test_a_matlab_struct_holds_measures(tmp_path):
    savemat(tmp_path / "model.mat", {"P": np.eye(2), "R": {"cost": [[1.0], [2]], "risk": [[0.0], [3]]}})
    assert paid(mk.load(tmp_path / "model.mat")) == {"cost": [1, 2], "risk": [0, 3]}


def test_a_measure_that_would_be_misread_is_not_saved(tmp_path):
    with pytest.raises(mk.ModelError, match="'done' would not be read as a measure"):
        mk.save(mk.MDP.from_transitions([("a", "go", "a", 1, {"done": 1, "x": 2})]), tmp_path / "model.csv")
