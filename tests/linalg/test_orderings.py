"""An order of elimination decides how good incomplete factors are."""

import numpy as np
from workloads import tandem_queue

import mdpkit as mk
from mdpkit.kernels.pace import Pace
from mdpkit.linalg.ilu import factorise
from mdpkit.linalg.krylov import with_factors
from mdpkit.linalg.orderings import multilevel
from mdpkit.linalg.systems import permuted, residual, system_of


def test_a_multilevel_order_carries_values_across_a_wide_chain_in_a_few_iterations():
    table = mk.MDP.from_sparse(*tandem_queue(300)).table
    fastest = table.offsets[1:] - 1
    system, constants = system_of(table, 1 - 1e-6, fastest), table.rewards[fastest]

    def solved(system, constants):
        return with_factors(system, factorise(system, 0.004, 24).triangles, constants, 1e-6, Pace(12, 1))

    assert solved(system, constants) is None
    order, solution = multilevel(system), np.empty(len(constants))
    solution[order] = solved(permuted(system, order), constants[order])
    assert np.linalg.norm(residual(system, solution, constants)) < 2e-6 * np.linalg.norm(constants)
