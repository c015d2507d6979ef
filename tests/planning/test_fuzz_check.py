"""The fuzzer's check is itself held to a known answer, and must notice what is wrong."""

from types import SimpleNamespace

import numpy as np
import pytest
from fuzz_check import fault_in, steps_of_best_policy
from fuzz_models import CRITERIA, Case
from scipy import sparse


def queue(criterion, served=(25, 55), n=40):
    weights = np.zeros((n, 2, n + 1))
    for length in range(1, n):
        for action, speed in enumerate(served):
            weights[length, action, length - 1 : length + 2] = speed, 65 - speed, 35
    weights[:, :, n - 1] += weights[:, :, n]
    first = 0 if criterion == "average" else 2  # the empty queue is an end, or fills again
    weights[0, :, 1] = 1
    rows, offsets = weights[:, :, :n].reshape(-1, n)[first:], np.maximum(2 * np.arange(n + 1) - first, 0)
    rewards = -np.repeat(np.arange(n, dtype=float), 2)[first:]
    discount, horizon = 0.9 if criterion == "discounted" else 1, 9 if criterion == "finite-horizon" else None
    return Case("queue", criterion, sparse.csr_array(rows), rewards, offsets, discount, horizon, True)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_check_passes_the_truth_and_nothing_else(criterion):
    case = queue(criterion)
    solution = case.solve()

    def changed(values=solution.values, rows=solution.rows, error_bound=solution.error_bound):
        stage = SimpleNamespace(rows=rows)
        return SimpleNamespace(values=values, rows=rows, error_bound=error_bound, at=lambda left: stage)

    assert fault_in(case, solution) is None
    for error in (-1e-5, 1e-5):
        assert "the value" in fault_in(case, changed(values=solution.values + error))
    assert "the policy earns" in fault_in(case, changed(rows=case.offsets[:-1]))
    assert "the bound" in fault_in(case, changed(rows=case.offsets[1:] - 1, error_bound=1e4))


def test_a_queue_that_drifts_from_its_end_is_beyond_floats():
    assert steps_of_best_policy(queue("total")) < 200
    assert steps_of_best_policy(queue("total", served=(5, 10))) > 3.5**38
