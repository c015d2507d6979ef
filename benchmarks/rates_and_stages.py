"""Times stiff rates, a long model by stage, and a large policy file: `python benchmarks/rates_and_stages.py`."""

import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from scipy import sparse

import mdpkit as mk

SPEEDS = {2: 0, 5: 6, 8: 20}


def timed(job):
    began = perf_counter()
    return job(), perf_counter() - began


def queue(room, switching, interest):
    """Arrivals switch between the rates 3 and 5, so many times in a unit of time."""
    pairs = [((n, busy), speed) for n in range(room + 1) for busy in (0, 1) for speed in SPEEDS]
    rows = [((n, busy), a, (min(n + 1, room), busy), 3 + 2 * busy, 3 * (n == room)) for (n, busy), a in pairs]
    rows += [((n, busy), a, (max(n - 1, 0), busy), a, 0) for (n, busy), a in pairs]
    rows += [((n, busy), a, (n, 1 - busy), switching, 0) for (n, busy), a in pairs]
    return mk.MDP.from_rates(rows, lambda state, speed: state[0] + SPEEDS[speed], interest, minimize=True)


def rates():
    for switching in (1, 1, 1e3, 1e6):  # the first also loads the compiled kernels
        for interest in (0.01, None):
            mdp = queue(5000, switching, interest)
            solution, seconds = timed(lambda mdp=mdp: mk.solve(mdp))
            print(f"switching {switching:g}, {solution.criterion}: {seconds:.2f} s, bound {solution.error_bound:.1g}")


def random_model(n, seed, **options):
    rng = np.random.default_rng(seed)
    moves = sparse.csr_array(
        (np.full(8 * n, 0.25), rng.integers(n, size=8 * n), np.arange(0, 8 * n + 1, 4)), (2 * n, n)
    )
    return mk.MDP.from_sparse(moves, rng.random(2 * n), np.arange(0, 2 * n + 1, 2), 0.9, **options)


def stages():
    for count in (20, 20, 200):
        tracemalloc.start()
        _, seconds = timed(lambda count=count: mk.solve(mk.MDP.from_stages(count, lambda t: random_model(100_000, t))))
        print(f"{count} stages of 100,000 states: {seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


def policy_file():
    solution = mk.solve(random_model(1_000_000, 0, states=[(x, y) for x in range(1000) for y in range(1000)]))
    batch = np.random.default_rng(0).integers(1000, size=(1_000_000, 2))
    with TemporaryDirectory() as folder:
        path = Path(folder, "policy.npz")
        saving, (policy, loading) = timed(lambda: solution.save(path))[1], timed(lambda: mk.load_policy(path))
        print(f"a policy for 1,000,000 pairs of numbers: {path.stat().st_size / 1e6:.2f} MB")
    print(
        f"save {saving:.2f} s, load {loading:.2f} s, a million look-ups {timed(lambda: policy.actions(batch))[1]:.2f} s"
    )


if __name__ == "__main__":
    rates()
    stages()
    policy_file()
