"""A model comes back from every format as it went in."""

import csv
from fractions import Fraction
from functools import partial

import numpy as np
import openpyxl
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.formats.npz import ModelFile

WHOLE = [".toml", ".npz"]
SHEETS = [".csv", ".tsv", ".xlsx", ".parquet"]

atoms = st.text(max_size=4) | st.integers() | st.booleans() | st.floats(allow_nan=False) | st.fractions()
labels = st.recursive(atoms, lambda parts: st.lists(parts, max_size=3).map(tuple), max_leaves=4)
texts = st.text("ab'=+-@,;\"\t\n 1.é右", min_size=1, max_size=4).filter(lambda text: text == text.strip())
rewards = st.floats(-1e12, 1e12, allow_subnormal=False).filter(lambda x: x == 0 or abs(x) > 1e-300)


@st.composite
def models(draw, labels, rewards=rewards):
    states = draw(st.lists(labels, min_size=2, max_size=4, unique=True))
    rows = [
        (state, action, successor, chance, draw(rewards))
        for state in states[1:]
        for action in draw(st.lists(labels, min_size=1, max_size=2, unique=True))
        for successor, chance in zip(draw(st.permutations(states)), (0.25, 0.75), strict=False)
    ]
    start = draw(st.sampled_from([None, {states[0]: 1}, {states[0]: Fraction(1, 3), states[1]: Fraction(2, 3)}]))
    discount = draw(st.sampled_from([None, 0, 0.9, 1]))
    return mk.MDP.from_transitions(rows, discount, start=start, minimize=draw(st.booleans()), states=states)


def round_trip(mdp, path):
    mk.save(mdp, path)
    return mk.load(path)


@pytest.mark.parametrize("suffix", WHOLE)
@settings(max_examples=40)
@given(mdp=models(labels))
def test_toml_and_npz_keep_everything(tmp_path_factory, suffix, mdp):
    back = round_trip(mdp, tmp_path_factory.getbasetemp() / f"model{suffix}")
    assert repr(list(back.states)) == repr(list(mdp.states))
    assert repr(list(back.transitions())) == repr(list(mdp.transitions()))
    assert (back.discount, back.minimize) == (mdp.discount, mdp.minimize)
    assert list(back.start_weights(exact=True)) == list(mdp.start_weights(exact=True))


@pytest.mark.parametrize("suffix", SHEETS)
@settings(max_examples=40)
@given(mdp=models(texts))
def test_spreadsheets_keep_numbers_and_text(tmp_path_factory, suffix, mdp):
    back = round_trip(mdp, tmp_path_factory.getbasetemp() / f"model{suffix}")
    assert (back.states, back.minimize, back.discount) == (mdp.states, mdp.minimize, mdp.discount)
    assert list(back.start_weights(exact=True)) == list(mdp.start_weights(exact=True))
    assert list(back.transitions()) == list(mdp.transitions())


@pytest.mark.parametrize("suffix", WHOLE + SHEETS)
@settings(max_examples=15)
@given(
    mdp=models(
        st.integers(0, 9) | st.tuples(st.integers(0, 2), st.sampled_from("xy")),
        st.integers(-9999, 9999).map(lambda n: n / 1000),
    )
)
def test_a_saved_model_has_the_same_solution(tmp_path_factory, suffix, mdp):
    mdp = mdp.with_discount(0.5) if mdp.discount in (None, 1) else mdp
    back, best = mk.solve(round_trip(mdp, tmp_path_factory.getbasetemp() / f"model{suffix}")), mk.solve(mdp)
    assert [*back.values, back.start_value] == pytest.approx([*best.values, best.start_value], abs=1e-7)
    assert list(map(str, back.policy)) == list(map(str, best.policy))


@pytest.mark.parametrize("suffix", [".toml", ".npz", ".umb"])
def test_the_step_limit_is_kept(tmp_path, suffix):
    lake = mk.MDP.from_gymnasium("FrozenLake-v1", 0.99)
    assert round_trip(lake, tmp_path / f"lake{suffix}").time_limit == 100


def test_a_version_in_quotes_is_named_as_the_cause(tmp_path):
    (path := tmp_path / "maze.toml").write_text('version = "1"\n[grid]\nmap = "S . G"\n')
    with pytest.raises(mk.ModelError, match="whole number without quotes, not '1'"):
        mk.load(path)


def test_a_typed_step_limit_outlasts_a_change_of_parameter_and_is_checked(tmp_path):
    (path := tmp_path / "maze.toml").write_text('step_limit = 7\n[grid]\nmap = "S . G"\nterminal = { G = 1 }\n')
    assert mk.load(path).with_parameters(success=0.5).time_limit == 7
    path.write_text(path.read_text().replace("7", "0"))
    with pytest.raises(mk.ModelError, match="step limit must be"):
        mk.load(path)


@pytest.mark.parametrize("suffix", SHEETS)
def test_a_saved_table_is_plain(tmp_path, suffix):
    lake = mk.MDP.from_gymnasium("FrozenLake-v1", 0.99)
    back = round_trip(lake, path := tmp_path / f"lake{suffix}")
    assert (back.time_limit, back.notes) == (100, ())
    readers = {
        ".xlsx": partial(pandas.read_excel, engine="openpyxl"),
        ".parquet": pandas.read_parquet,
        ".tsv": pandas.read_table,
    }
    frame = readers.get(suffix, pandas.read_csv)(path)
    assert list(frame.columns[:5]) == ["state", "action", "next_state", "probability", "reward"]
    assert frame["probability"].sum() == pytest.approx(len(lake.table.rewards))
    assert frame["discount_factor"].dropna().tolist() == [0.99]


@pytest.mark.parametrize("suffix", WHOLE + SHEETS)
def test_fractions_stay_exact(tmp_path, suffix):
    odd = Fraction(123456789012, 999999999989)
    rows = [("s", "go", "s", odd, 10**17 + 1), ("s", "go", "t", 1 - odd, Fraction("0.123456789012"))]
    back = round_trip(mk.MDP.from_transitions(rows, odd), tmp_path / f"model{suffix}")
    assert list(back.transitions(exact=True)) == rows
    assert back.discount == odd


@pytest.mark.parametrize("suffix", WHOLE + SHEETS)
def test_gymnasium_thirds_stay_thirds(tmp_path, suffix):
    lake = round_trip(mk.MDP.from_gymnasium("FrozenLake-v1"), tmp_path / f"lake{suffix}")
    assert {row[3] for row in lake.transitions(exact=True)} == {Fraction(1, 3), Fraction(2, 3)}


@pytest.mark.parametrize("suffix", WHOLE)
@pytest.mark.parametrize("reward_on", ["entry", "occupancy"])
def test_a_grid_stays_a_grid(tmp_path, suffix, reward_on):
    mdp = mk.grid('S . H\n" # H\n\\ . .', 0.7, -1, {"H": -5, (2, 2): 9}, 0.9, reward_on=reward_on, start="S")
    back = round_trip(mdp, tmp_path / f"grid{suffix}")
    assert list(back.transitions()) == list(mdp.transitions())
    assert (back.start, back.layout.names) == ({"S": 1}, mdp.layout.names)
    assert back.layout.states.tolist() == mdp.layout.states.tolist()


def test_a_grid_with_other_rewards_is_saved_with_those(tmp_path):
    mdp = mk.example("courier").with_rewards(np.arange(16))
    assert round_trip(mdp, tmp_path / "grid.toml").table.rewards == pytest.approx(np.arange(16))


@pytest.mark.parametrize("suffix", WHOLE)
@pytest.mark.parametrize("label", [frozenset({1}), None, (1, b"x"), float("nan")])
def test_other_labels_are_refused_and_the_old_file_survives(tmp_path, suffix, label):
    path = tmp_path / f"model{suffix}"
    path.write_text("old")
    with pytest.raises(mk.ModelError, match=r"The label (frozenset|None|b'x'|nan)"):
        mk.save(mk.MDP.from_function("s", lambda state: [("go", label, 1, 0)] * (state == "s")), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_labels_that_read_the_same_are_not_merged_in_a_spreadsheet(tmp_path):
    with pytest.raises(mk.ModelError, match="would both be written '1'"):
        mk.save(mk.MDP.from_transitions([(1, "go", "1", 1, 0)], states=[1, "1"]), tmp_path / "model.csv")


def test_a_label_never_becomes_a_formula(tmp_path):
    mdp = mk.MDP.from_transitions([("=A1", -1, "@SUM(A1)", 1, -2)])
    mk.save(mdp, tmp_path / "model.csv")
    mk.save(mdp, tmp_path / "model.xlsx")
    assert list(csv.reader((tmp_path / "model.csv").read_text().splitlines()))[1] == [
        "'=A1",
        "-1",
        "'@SUM(A1)",
        "1",
        "-2",
    ]
    cells = openpyxl.load_workbook(tmp_path / "model.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells[:3]] == [("=A1", "s"), ("-1", "s"), ("@SUM(A1)", "s")]


@pytest.mark.parametrize("name", ["happy-end", "twelve-cells"])
def test_blocks_of_an_npz_are_balanced_and_make_up_the_model(tmp_path, name):
    mdp = mk.example(name)
    mk.save(mdp, tmp_path / "model.npz")
    file = ModelFile(tmp_path / "model.npz")
    cuts = file.cuts(3)
    blocks = [file.block(*cuts[block : block + 2]) for block in range(3)]
    tables = [block.numbers.table for block in blocks]
    assert [state for block in blocks for state in block.states] == list(mdp.states)
    assert np.concatenate([table.successors for table in tables]).tolist() == mdp.table.successors.tolist()
    assert np.concatenate([np.diff(table.starts) for table in tables]).tolist() == np.diff(mdp.table.starts).tolist()
    assert all(abs(len(table.successors) - file.n_transitions / 3) <= 12 for table in tables)


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
def test_a_large_model_keeps_every_bit(tmp_path, suffix):
    rng, n = np.random.default_rng(0), 90_000
    payoffs = (rng.normal(size=n) * 10.0 ** rng.integers(-30, 30, n)).tolist()
    rows = [(f"café, {s}", "go", f"café, {s + 1}", 1.0, payoffs[s]) for s in range(n) if s % 1000]
    mdp = mk.MDP.from_transitions(rows, states=[f"café, {s}" for s in range(n + 1)])
    back = round_trip(mdp, tmp_path / f"model{suffix}")
    assert back.states == mdp.states
    assert all(np.array_equal(*arrays) for arrays in zip(back.table, mdp.table, strict=True))


def test_a_label_of_minus_zero_keeps_its_sign(tmp_path):
    mk.save(mk.MDP.from_transitions([(-0.0, "go", "end", 1, 1)]), tmp_path / "model.toml")
    assert repr(mk.load(tmp_path / "model.toml").states[0]) == "-0.0"
