"""The fastest peers that install from PyPI, each loading a workload and returning a solve to time.

Loading is not timed. A setting counts only if its values are within the tolerance of the true ones.
Written against quantecon 0.13.1 (needs Python 3.12), stormpy 2.0.0 and mdpsolver 0.10.2.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import sparse
from workloads import Workload

Solve = Callable[[], np.ndarray]


def quantecon(work: Workload, setting: str, tolerance: float) -> Solve:
    """Settings: "pi", "vi", or "mpi:K" for K evaluation sweeps per improvement."""
    from quantecon.markov import DiscreteDP

    counts = np.diff(work.offsets)
    states = np.repeat(np.arange(len(counts)), counts)
    actions = np.arange(len(states)) - work.offsets[states]
    model = DiscreteDP(work.rewards, work.transitions, work.discount, states, actions)
    method, _, sweeps = setting.partition(":")
    cap = 250 if method == "pi" else 10**7  # its policy iteration can cycle for ever on exact ties
    # Its epsilon bounds the policy's loss; the values are within half of it.
    return lambda: model.solve(method, epsilon=2 * tolerance, max_iter=cap, k=int(sweeps or 20)).v


def storm(work: Workload, setting: str, tolerance: float) -> Solve:
    """Settings: "FORM:METHOD".

    The form is "discount", "sink" (the discount as a leak to one more state), "sinkmin" (the same, as costs),
    or "goal" (discount 1: the least cost of reaching the states that cost nothing).
    """
    import stormpy
    from stormpy import datastructures, environments, models

    form, method = setting.split(":")
    matrix, rewards, offsets, discount = work
    n = matrix.shape[1]
    sign, shift, sinks = 1.0, 0.0, [n]
    if form == "discount":
        sinks = []
    elif form == "goal":
        sign, rewards = -1.0, -rewards
        sinks = np.flatnonzero(np.maximum.reduceat(rewards, offsets[:-1]) == 0).tolist()
    else:
        leak = np.full((matrix.shape[0], 1), 1 - discount)
        matrix = sparse.bmat([[discount * matrix, leak], [None, np.ones((1, 1))]], "csr")
        sign = -1.0 if form == "sinkmin" else 1.0
        shift = (sign * rewards).min()  # reachability rewards may not be negative
        rewards, offsets = np.append(sign * rewards - shift, 0), np.append(offsets, offsets[-1] + 1)
    entries = matrix.sorted_indices().tocoo()
    builder = datastructures.SparseMatrixBuilder[float](force_dimensions=False, has_custom_row_grouping=True)
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), offsets[:-1].tolist())
    labels = models.StateLabeling(matrix.shape[1])
    for label, states in ("init", [0]), ("sink", sinks):
        labels.add_label(label)
        for state in states:
            labels.add_label_to_state(label, state)
    paid = models.SparseRewardModel[float](optional_state_action_reward_vector=rewards.tolist())
    built = builder.build(overridden_column_count=matrix.shape[1])  # the last states may be reached by none
    model = models.SparseMdp[float](models.SparseModelComponents[float](built, labels, {"r": paid}))
    aim = f"Cdiscount={discount}" if form == "discount" else 'F "sink"'
    formula = stormpy.parse_property(f"R{'max' if sign > 0 else 'min'}=? [{aim}]")
    environment = stormpy.Environment()
    solver = environment.solver().min_max()
    names = {
        "vi": "VALUE_ITERATION",
        "pi": "POLICY_ITERATION",
        "topo": "TOPOLOGICAL",
        "ovi": "OPTIMISTIC_VALUE_ITERATION",
    }
    solver.method = getattr(environments.MinMaxMethod, names[method])
    solver.relative_termination_criterion = False
    # Elsewhere its precision limits the last change, not the error.
    bounds_error = form == "discount" or method == "ovi"
    solver.precision = stormpy.Rational(tolerance if bounds_error else tolerance * (1 - discount))

    def solve() -> np.ndarray:
        values = stormpy.model_checking(model, formula, environment=environment).get_value_vector()
        return sign * (np.array(values[:n], float) + (shift and shift / (1 - discount)))

    return solve


def mdpsolver(work: Workload, setting: str, tolerance: float) -> Solve:
    """Settings: "mpi", "pi" or "vi". A second solve starts from the first one's result, so load afresh."""
    import mdpsolver as peer

    matrix, rewards, offsets, discount = work
    spans = list(pairwise(offsets))

    def by_state(entries: np.ndarray) -> list:
        rows = [row.tolist() for row in np.split(entries, matrix.indptr[1:-1])]
        return [rows[a:b] for a, b in spans]

    model = peer.model()
    paid = [rewards[a:b].tolist() for a, b in spans]
    model.mdp(discount, paid, tranMatProbs=by_state(matrix.data), tranMatColumns=by_state(matrix.indices))

    def solve() -> np.ndarray:
        model.solve(setting, tolerance)
        return np.array(model.getValueVector())

    return solve


# The settings that came first or close on each family, on two cores at a tolerance of 1e-6.
# mdpsolver was never among them.
FASTEST = {
    "random_sparse": [(quantecon, "mpi:5")],
    "slippery_maze": [(storm, "sinkmin:topo"), (storm, "discount:vi")],
    "inventory": [(quantecon, "pi")],
    "savings": [(quantecon, "mpi:100")],
    "tandem_queue": [(quantecon, "pi")],
    "replacement": [(storm, "sinkmin:vi"), (storm, "sinkmin:pi")],
    "staged": [(storm, "sink:topo")],
    "pendulum": [(quantecon, "mpi:20")],
    "epidemic": [(quantecon, "pi"), (storm, "sinkmin:pi")],
    "perishable": [(quantecon, "mpi:20"), (quantecon, "mpi:5")],
    "harvest": [(quantecon, "mpi:100"), (quantecon, "mpi:20")],
    "shuffled_queue": [(quantecon, "pi"), (quantecon, "mpi:500")],
    "job_search": [(quantecon, "mpi:100"), (quantecon, "pi")],
    "road_network": [(storm, "sinkmin:pi"), (quantecon, "pi")],
    "fleet": [(quantecon, "mpi:20"), (quantecon, "mpi:100")],
    "battery": [(quantecon, "pi"), (storm, "sink:topo")],
    "terrain": [(storm, "sinkmin:topo"), (storm, "sink:topo")],
    "dosing": [(storm, "sink:pi"), (storm, "sinkmin:pi")],
    "selfish_mining": [(quantecon, "mpi:100"), (quantecon, "mpi:20")],
    "gene_network": [(quantecon, "mpi:5")],
    "sensor_polling": [(quantecon, "mpi:20")],
    "market_maker": [(quantecon, "mpi:500"), (quantecon, "pi"), (quantecon, "mpi:100")],
    "channel_sensing": [(quantecon, "mpi:20")],
    "irrigation": [(quantecon, "mpi:20")],
    "dice_game": [(storm, "discount:vi"), (storm, "sink:topo")],
    "delivery_drone": [(quantecon, "mpi:100")],
    "maze_at_discount_1": [(storm, "goal:ovi")],
    "thousand_small_models": [(quantecon, "mpi:20"), (quantecon, "mpi:5")],
}

EVERY_SETTING = [
    *((quantecon, setting) for setting in ("pi", "mpi:5", "mpi:20", "mpi:100", "mpi:500", "vi")),
    *((storm, f"{form}:{method}") for form in ("sink", "sinkmin") for method in ("topo", "vi", "pi")),
    (storm, "discount:vi"),
    *((mdpsolver, setting) for setting in ("mpi", "pi", "vi")),
]
