"""Searches of the graph, against plain loops."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mdpkit.graphs.graph import Graph
from mdpkit.kernels.table import Table, ranks

SEEDS = st.integers(0, 2**32)


def graph_of(successors, chances):
    """`successors` is indexed by state, action and outcome."""
    n, actions, outcomes = successors.shape
    rows = n * actions
    arrays = actions * np.arange(n + 1), outcomes * np.arange(rows + 1), successors.ravel(), np.tile(chances, rows)
    return Graph(Table.of(*arrays, np.zeros(rows)))


@given(SEEDS)
def test_a_state_comes_after_its_likely_successors_and_stays_with_its_component(seed):
    rng, n = np.random.default_rng(seed), 40
    name, here = rng.permutation(n), np.arange(n)[:, None]
    likely = np.maximum(here - rng.integers(1, 4, (n, 2)), 0)
    unlikely = np.clip(here + rng.integers(-3, 3, (n, 2)), 0, n - 1)
    successors = name[np.stack([unlikely, likely], axis=2)][np.argsort(name)]
    graph = graph_of(successors, [0.1, 0.9])
    order, label = graph.likely_order, graph.components.label
    assert sorted(order) == list(range(n))
    assert (np.diff(label[order].astype(int)) >= 0).all()
    assert (ranks(order)[successors[:, :, 1]] <= ranks(order)[:, None]).all()


@given(SEEDS, st.sampled_from([0.1, 0.5, 0.9]))
def test_pruning_strikes_out_just_the_rows_that_risk_a_dead_state(seed, share):
    rng, n = np.random.default_rng(seed), 30
    successors = rng.integers(n, size=(n, 2, 2))
    live, spared = rng.random(2 * n) < share, rng.random(n) < 0.3
    expected = live.reshape(n, 2).copy()
    for _ in range(n):
        expected &= (spared | expected.any(axis=1))[successors].all(axis=2)
    before = live.sum()
    struck = graph_of(successors, [0.5, 0.5]).prune(live, spared, loops_count=True)
    assert live.tolist() == expected.ravel().tolist()
    assert struck == before - expected.sum()
