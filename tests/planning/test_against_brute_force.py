"""Every criterion and method: the values, the bound, and what the returned policy earns."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planning import brute_force as brute
from planning.brute_force import SWINGS, small_models

import mdpkit as mk
from mdpkit.planning.run import METHODS

DISCOUNTS = st.sampled_from([Fraction(0), Fraction(1, 2), Fraction(9, 10), Fraction(999, 1000)])
TOLERANCES = st.sampled_from([None, 1e-9, 0.01, 0.5])


def build(model, discount=None):
    return mk.MDP.from_transitions(brute.rows_of(model, float), discount and float(discount), states=model)


def within(values, truths, bound):
    return all(
        v == t or (t is not SWINGS and abs(t) < 1e99 and abs(Fraction(v) - t) <= bound)
        for v, t in zip(values, truths, strict=True)
    )


def check_every_way(mdp, criterion, tolerance, optimum, earned):
    ways = [{"method": method, "tolerance": tolerance} for method in METHODS] + [{"exact": True}]
    for way in ways:
        solution = mk.solve(mdp, criterion=criterion, **way)
        assert solution.error_bound <= (tolerance or 1e-6), way
        assert within(solution.values, optimum, solution.error_bound), way
        assert within(optimum, earned[tuple(solution.policy)], 2 * solution.error_bound), way


@pytest.fixture(params=["dense", "iterative"])
def either_linear_solver(request, monkeypatch):
    """The paths that large models take must be right on small ones too."""
    if request.param == "iterative":
        monkeypatch.setattr("mdpkit.linalg.solver.DENSE_STATES", 0)
        monkeypatch.setattr("mdpkit.planning.auto.tuning.SMALL", 0)


pytestmark = pytest.mark.usefixtures("either_linear_solver")


@given(small_models(), DISCOUNTS, TOLERANCES)
def test_discounted(model, discount, tolerance):
    earned = {policy: brute.discounted(model, policy, discount) for policy in brute.policies(model)}
    check_every_way(build(model, discount), "discounted", tolerance, brute.best(earned.values()), earned)


@settings(max_examples=250)
@given(small_models() | small_models((0, 0, -1, -2)) | small_models((0, 1, -1)), TOLERANCES)
def test_total(model, tolerance):
    earned = {policy: brute.total(model, policy) for policy in brute.policies(model)}
    try:
        mk.solve(build(model), criterion="total", exact=True)
    except mk.ModelError:
        assert any(value is SWINGS for values in earned.values() for value in values)
        with pytest.raises(mk.ModelError, match="undefined"):
            mk.solve(build(model), criterion="total")
    else:
        check_every_way(build(model), "total", tolerance, brute.best(earned.values()), earned)


@given(small_models(), TOLERANCES)
def test_average(model, tolerance):
    earned = {policy: brute.gain_and_bias(model, policy)[0] for policy in brute.policies(model)}
    check_every_way(build(model), "average", tolerance, brute.best(earned.values()), earned)
    for exact in (False, True):
        solution = mk.solve(build(model), criterion="average", exact=exact)
        assert within(solution.bias, brute.gain_and_bias(model, solution.policy)[1], 0 if exact else 1e-9)


@given(small_models(), DISCOUNTS | st.just(Fraction(1)), st.integers(0, 6), st.booleans())
def test_finite_horizon(model, discount, horizon, exact):
    mdp = build(model, discount)
    solution = mk.solve(mdp, horizon=horizon, exact=exact)
    for left in range(horizon + 1):
        stage = solution.at(left)
        assert within(stage.values, brute.finite_horizon(model, discount, left), stage.error_bound)
    earned = mk.evaluate(mdp, solution, exact=True).values
    assert within(brute.finite_horizon(model, discount, horizon), earned, 2 * solution.error_bound)


@given(small_models(), st.sampled_from(["discounted", "total", "average"]), st.booleans())
def test_the_uniform_policy(model, criterion, exact):
    blend = {
        s: [[(t, p / len(acts), r) for act in acts for t, p, r in act]] if acts else [] for s, acts in model.items()
    }
    (policy,) = brute.policies(blend)
    truth = {
        "discounted": brute.discounted(blend, policy, Fraction(9, 10)),
        "total": brute.total(blend, policy),
        "average": brute.gain_and_bias(blend, policy)[0],
    }[criterion]
    if any(value is SWINGS for value in truth):
        with pytest.raises(mk.ModelError, match="undefined"):
            mk.evaluate(build(model), "uniform", criterion=criterion, exact=exact)
    else:
        result = mk.evaluate(build(model, 0.9), "uniform", criterion=criterion, exact=exact)
        assert within(result.values, truth, result.error_bound)
