"""Prints the seconds that mdpax takes for four sweeps of `perishable()`, without compiling.

It needs only mdpax, which may have an environment of its own. `from_dynamics.py` runs it.
"""

import os
from time import perf_counter

# JAX then takes each core for a device, and mdpax shares the states among them.
os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={os.cpu_count()}"
os.environ["JAX_PLATFORMS"] = "cpu"

from mdpax.problems.perishable_inventory.de_moor_single_product import DeMoorSingleProductPerishable
from mdpax.solvers.value_iteration import ValueIteration

problem = DeMoorSingleProductPerishable(max_useful_life=4, lead_time=2, issue_policy="fifo")
solver = ValueIteration(problem, gamma=0.99, epsilon=1e-6, verbose=0)


def seconds(sweeps):
    began = perf_counter()
    solver.solve(max_iterations=sweeps).policy.block_until_ready()
    return perf_counter() - began


seconds(2)  # compiles
print(seconds(5) - seconds(1))  # each call ends with one more pass, for the policy
