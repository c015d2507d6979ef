import math
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.descent import Descent, Function, LeastSquares, Quadratic
from mdpkit.descent.gradient_descent import behaviour

RICE = LeastSquares([(1, 3), (2, 4), (4, 9)])


def test_least_squares():
    assert RICE.minimum == (F(47, 21),)
    assert (RICE.value(RICE.minimum), RICE.value([0])) == (F(17, 63), F(106, 3))
    assert (RICE.largest_stable_rate, RICE.best_rate) == (F(1, 7), F(1, 14))
    assert Descent(RICE, 0.15).run()[3].weights == (F(5217, 1000),)
    assert [behaviour(*RICE.error_factors(rate)) for rate in (0.05, "1/14", 0.1, "1/7", 0.15)] == [
        "monotone-convergence",
        "one-step",
        "oscillating-convergence",
        "endless-oscillation",
        "oscillating-divergence",
    ]


def test_losses_scale_the_error():
    values = [LeastSquares([(1, 3), (2, 4)], loss=loss).value([0]) for loss in ("mean", "half-mean", "sum", "half-sum")]
    assert values == [F(25, 2), F(25, 4), 25, F(25, 2)]


def test_coupled_weights_have_exact_curvatures_where_they_are_rational():
    assert Quadratic([["2/3", "1/3"], ["1/3", "2/3"]]).curvatures == [F(2, 3), 2]
    assert Quadratic([[1, 1], [0, 0]]).curvatures == pytest.approx([1 - math.sqrt(2), 1 + math.sqrt(2)], rel=1e-15)


def test_a_saddle_or_a_sloping_trough_has_no_minimum():
    for objective in Quadratic([[1, 0], [0, -1]]), Quadratic([[1, 0], [0, 0]], [0, 1]):
        assert (objective.minimum, objective.largest_stable_rate) == (None, None)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(st.integers(-4, 4), min_size=4, max_size=4), min_size=1, max_size=6))
def test_any_number_of_weights_agrees_with_numpy(points):
    objective = LeastSquares(points, intercept=True)
    inputs, targets = np.array([[*point[:-1], 1] for point in points]), np.array(points)[:, -1]
    fitted = inputs @ np.linalg.lstsq(inputs, targets)[0]
    assert not any(objective.gradient(objective.minimum))
    assert objective.value(objective.minimum) == pytest.approx(np.mean((fitted - targets) ** 2), abs=1e-9)
    assert objective.largest_stable_rate == pytest.approx(len(points) / np.linalg.eigvalsh(inputs.T @ inputs)[-1])


def test_measured_data_keep_their_fractions_short():
    objective = LeastSquares(np.random.default_rng(0).random((60, 4)))
    assert max(entry.denominator for entry in objective.hessian.ravel()) < 10**45


def test_any_function():
    steps = Descent(Function(math.cosh, math.sinh), rate=0.5, start=1, steps=2).run()
    assert steps[1].weights == (1 - 0.5 * math.sinh(1),)
    with pytest.raises(mk.ModelError, match="not finite at step"):
        Descent(Function(math.cosh, math.sinh), rate=5, start=3, steps=9).run()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Quadratic([[1, 2]]), "square"),
        (lambda: LeastSquares([(1, 2), (3,)]), "Row 2"),
        (lambda: LeastSquares([1, 2]), "inputs followed by its target"),
        (lambda: Descent(RICE, 0), "positive"),
        (lambda: Descent(RICE, 0.1, start=[1, 2]), "start must be 1 number"),
    ],
)
def test_bad_descents_are_refused(build, message):
    with pytest.raises(mk.ModelError, match=message):
        build()


def test_text_is_not_taken_for_a_flag():
    with pytest.raises(mk.ModelError, match="intercept must be true or false"):
        LeastSquares([(1, 3), (2, 4)], intercept="no")
