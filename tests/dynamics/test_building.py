# ruff: noqa: C408 (the models are written as users write them)
import subprocess
import sys
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from dynamics.rule_models import shop

import mdpkit as mk
from mdpkit.engine.rules import translation

PRICE = 1.0
FAULTS = {
    "axis": r"the next state \(104, 2\) has stock = 104, which is off its axis, range\(0, 7\)",
    "sum": "the probabilities sum to 0.5, not 1",
    "index": r"step raised IndexError at line \d+ of .*rule_models.py",
    "negative": "a probability is -0.2",
    "reward": "the reward is inf. Where an action is not allowed, yield nothing",
}


def line(step, size=5, **options):
    return dict(states={"x": range(size)}, actions=range(2), step=step, discount=0.5) | options


@pytest.mark.parametrize("way", ["python", "stored", "trusted"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_the_state_and_the_action(build, way, fault):
    with pytest.raises(mk.ModelError, match=rf"State \(3, 1\), action 2: {FAULTS[fault]}"):
        mk.solve(build(way, **shop(fault=fault)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"states": [range(3)]}, "states must be {name: range}"),
        ({"states": {"x": [1, 2]}}, "The axis 'x' must be a range"),
        ({"actions": 3}, "a range or a list, not 3"),
        ({"actions": [1, 1]}, "listed twice"),
        ({"decide": len}, "either step=, or both"),
        ({"start": (9, 0)}, r"The start \(9, 0\) has stock = 9"),
        ({"step": lambda state, action: [(state, 1)]}, "step must yield"),
        ({"states": dict.fromkeys("abc", range(10**5))}, "1,000,000,000,000,000 states"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_dynamics(**shop() | change)


def test_a_start_keeps_only_what_it_reaches_however_long_the_axes():
    def step(state, action):
        if state[0] < 10**11:
            yield (state[0] * 10,), Fraction(1, 3), 1
            yield state, Fraction(2, 3), 0

    mdp = mk.MDP.from_dynamics(**line(step, 10**12, start=(10**9,), discount=1))
    assert list(mdp.states) == [(10**9,), (10**10,), (10**11,)]
    assert mk.solve(mdp, exact=True).start_value == 2


def test_a_model_keeps_the_globals_that_it_was_built_with_and_is_compiled_once(build, monkeypatch):
    def step(state, action):
        yield state, 1.0, PRICE * action

    first, compiled = build("rules", **line(step)), len(translation._compiled)
    monkeypatch.setitem(globals(), "PRICE", 3.0)
    second = build("rules", **line(step))
    assert [mk.solve(each).start_value for each in (first, second)] == pytest.approx([2, 6])
    assert len(translation._compiled) == compiled
    assert len(second.simulator.first.loops.best.signatures) == 1


def test_integers_that_would_wrap_are_left_to_python(build, caplog):
    def step(state, action):
        yield state, 1.0, 3 ** (20 * state[0]) % 7

    mdp = build("stored", **line(step))
    assert mk.solve(mdp).values.tolist() == pytest.approx([2 * (3 ** (20 * x) % 7) for x in range(5)])
    assert "(`yield state, 1.0, 3 ** (20 * state[0]) % 7`)" in caplog.text


def test_a_rule_that_cannot_be_compiled_still_works_and_its_line_is_named(build, caplog):
    def step(state, action):
        digits = len(f"{state[0]:b}")
        yield state, 1.0, digits

    mdp = build("rules", **line(step))
    assert mk.solve(mdp).values.tolist() == pytest.approx([2, 2, 4, 4, 6])
    assert f"because of line {step.__code__.co_firstlineno + 1} of" in caplog.text
    assert "ran in Python" in mdp.notes[0]


def test_compiled_code_that_differs_from_python_is_not_used(build):
    amounts = [1, 2]

    def step(state, action):
        yield state, 1.0, (amounts + amounts)[1]  # as arrays, these would be added and not joined

    assert mk.solve(build("rules", **line(step))).start_value == pytest.approx(4)


def test_everyday_python_is_compiled(build):
    settings, costs, moves = SimpleNamespace(slip=0.25, n=1), {"fee": 2, "rate": 0.5}, {"up": 2, "down": -2}

    def slips(chance):
        yield from [(0, chance), (1, 1 - chance)]

    def step(state, action, top, scale=2.0):
        move, times = action
        for moved, chance in slips(settings.slip):
            after = list(state)
            after[0] = min(max(state[0] + moves[move] * moved * times, -4), top)
            paid = costs["fee"] * (move == "up") + costs["rate"] * sum(abs(x) for x in state[: settings.n])
            yield tuple(after), chance, scale * paid

    def actions(state):
        return [(move, times) for move in ("up", "down") for times in range(1, 2 + state[1])]

    states = {"x": range(-4, 5, 2), "y": range(2)}
    rules = dict(states=states, actions=actions, step=partial(step, top=4), discount=0.9, start=[(0, 0), (0, 1)])
    compiled, interpreted = build("rules", **rules), build("python", **rules)
    assert not compiled.is_stored
    assert list(compiled.transitions()) == list(interpreted.transitions())


def test_chance_need_not_make_sense_where_no_decision_leads(build):
    def decide(state, action):
        return (state[0] // 2,), 1.0 * action

    def chance(position):
        yield (2 * position[0],), 1.0, 0.5

    rules = line(None, decide=decide, chance=chance)
    assert np.allclose(mk.solve(build("rules", **rules)).values, 3)
    assert np.allclose(mk.solve(build("python", **rules)).values, 3)


def test_a_small_model_does_not_load_the_compiler():
    script = """
import sys, mdpkit as mk
mk.solve(mk.MDP.from_dynamics({"x": range(50)}, range(3), lambda s, a: [((min(s[0] + a, 49),), 1, a)], 0.9))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_cells_and_globals_inside_comprehensions_and_helpers_are_read_anew(build, monkeypatch):
    def rules(weight):
        def paid(x):
            return sum([weight * PRICE * k for k in range(x)])

        return line(lambda state, action: [(state, 1.0, paid(3))])

    first = build("rules", **rules(1.0))
    monkeypatch.setitem(globals(), "PRICE", 5.0)
    second = build("rules", **rules(2.0))
    assert not second.is_stored
    assert [mk.solve(each).start_value for each in (first, second)] == pytest.approx([6, 60])
