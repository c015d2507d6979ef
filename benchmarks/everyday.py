"""Models, files and logs of any size n, for everything.py. The files go into the current folder."""

import csv
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import mdpkit as mk


def plan(n: int) -> np.ndarray:
    """A map of about n cells, wider than high, with holes here and there, from S to G."""
    height = round((n / 1.5) ** 0.5)
    cells = np.where(np.random.default_rng(n).random((height, n // height)) < 0.03, "H", ".")
    cells[0, 0], cells[0, -1], cells[-1, -1] = "S", "H", "G"
    return cells


def on_map(cells: np.ndarray) -> mk.MDP:
    return mk.grid(cells, 0.85, -0.02, {"G": 2, "H": -1}, 0.97, start="S")


@cache
def maze(n: int) -> mk.MDP:
    return on_map(plan(n))


@cache
def arrays(n: int) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Three actions in each state, with four random outcomes each."""
    rng = np.random.default_rng(n)
    entries = rng.dirichlet(np.ones(4), 3 * n).ravel(), rng.integers(n, size=12 * n), np.arange(0, 12 * n + 1, 4)
    return sparse.csr_array(entries, (3 * n, n)), rng.normal(size=3 * n), np.arange(0, 3 * n + 1, 3)


@cache
def network(n: int) -> mk.MDP:
    return mk.MDP.from_sparse(*arrays(n), 0.97)


def queue(n: int) -> mk.MDP:
    def step(length):
        for speed, chance, price in [("slow", 0.45, 0), ("fast", 0.7, 6)]:
            yield speed, max(length - 1, 0), chance, length + price
            yield speed, min(length + 1, n - 1), 1 - chance, length + price

    return mk.MDP.from_function(0, step, 0.97, minimize=True)


def lake(n: int) -> Any:
    import gymnasium

    return gymnasium.make("FrozenLake-v1", desc=["".join(row).replace(".", "F") for row in plan(n)])


@cache
def saved(model: Callable[[int], mk.MDP], suffix: str, n: int) -> str:
    mk.save(model(n), path := f"{model.__name__}-{n}.{suffix}")
    return path


@cache
def untidy(n: int) -> str:
    """A CSV file with a column for notes, which most rows stop short of."""
    header, first, rest = Path(saved(network, "csv", n)).read_text().split("\n", 2)
    Path(path := f"untidy-{n}.csv").write_text(f"{header},note\n{first},checked\n{rest}")
    return path


def solved(n: int) -> mk.Solution:
    """A copy, which has yet to work out its labels, its Q values and its chain."""
    return replace(_solved(n))


_solved = cache(lambda n: mk.solve(maze(n)))


def written(choose: Callable[[Any], Any], n: int) -> tuple[mk.MDP, dict]:
    """A model, and a policy as a dictionary."""
    return maze(n), dict(zip(maze(n).states, map(choose, solved(n).policy), strict=True))


@cache
def trade_off(n: int) -> mk.MDP:
    """The network, with a cost and a risk that pull against each other."""
    moves, rewards, offsets = arrays(n)
    risk = np.random.default_rng(n).random(len(rewards))
    return mk.MDP.from_sparse(moves, {"cost": rewards - 3 * risk, "risk": risk}, offsets, 0.9, start=0)


@cache
def clinic(n: int) -> mk.MDP:
    """A waiting list in continuous time. One to three doctors are on duty, and only a few lengths are ever seen."""
    pairs = [(waiting, doctors) for waiting in range(n) for doctors in (1, 2, 3)]
    rows = [(waiting, doctors, min(waiting + 1, n - 1), 5, 0) for waiting, doctors in pairs]
    rows += [(waiting, doctors, waiting - 1, 3 * doctors, 0) for waiting, doctors in pairs if waiting]
    return mk.MDP.from_rates(rows, lambda waiting, doctors: {"waiting": waiting, "doctors": doctors}, start=0)


def shop(n: int) -> mk.MDP:
    """From rules: an order of up to four items comes a day later."""
    room = n // 5 - 1

    def step(state, order):
        stock, due = state
        for wanted in range(6):
            sold = min(stock, wanted)
            yield (min(stock - sold + due, room), order), 1 / 6, 4 * sold - 2 * order - 0.05 * stock

    return mk.MDP.from_dynamics({"stock": range(room + 1), "due": range(5)}, range(5), step, 0.95)


def seasons(n: int) -> mk.MDP:
    """Twelve stages of the network, with rewards that change."""
    return mk.MDP.from_stages(12, lambda month: network(n).with_rewards(np.roll(arrays(n)[1], month)))


@cache
def matlab(n: int) -> str:
    from scipy.io import savemat

    P, R = network(n).to_arrays(sparse=True)
    cells = np.empty(len(P), object)
    cells[:] = [sparse.csc_matrix(matrix) for matrix in P]
    savemat(path := f"network-{n}.mat", {"P": cells, "R": R})
    return path


@cache
def parquet(n: int) -> str:
    from pyarrow import csv, parquet

    parquet.write_table(csv.read_csv(saved(network, "csv", n)), path := f"network-{n}.parquet")
    return path


@cache
def prism(n: int) -> str:
    lines = (
        f"mdp module walk x : [0..{n - 1}] init 1;",
        f"[a] x > 0 & x < {n - 1} -> 0.5 : (x' = x - 1) + 0.5 : (x' = x + 1);",
    )
    Path(path := f"walk-{n}.prism").write_text("\n".join([*lines, "[b] true -> (x' = 0);", "endmodule"]))
    return path


@cache
def log(n: int) -> str:
    """n records of random actions in a network of 50 states, as a CSV file."""
    import pandas

    played = mk.evaluate(network(50), "uniform").simulate(n // 50, seed=0, max_steps=50, trajectories=True).columns()
    pandas.DataFrame(played)[["state", "action", "reward", "next_state"]].to_csv(path := f"log-{n}.csv", index=False)
    return path


@cache
def policy(n: int) -> str:
    solved(n).save(path := f"policy-{n}.npz")
    return path


@cache
def cases(n: int) -> str:
    """A table of n states to look up in a policy."""
    mk.solve(network(1000)).save("network-policy.npz")
    Path(path := f"cases-{n}.csv").write_text("".join(["state\n", *(f"{7 * case % 1000}\n" for case in range(n))]))
    return path


def responses(folder: str) -> str:
    """A class's answers with one number in ten wrong. No named mistake explains those, so marking tries them all."""
    rng = np.random.default_rng(0)
    with open(Path(folder, "answers.csv"), encoding="utf-8") as file:
        _, *answers = csv.reader(file)
    with open(path := f"{folder}/responses.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["variant", "question", "item", "response"])
        for *place, answer, _ in answers:
            slip = rng.uniform(0.1, 1) if rng.random() < 0.1 else 0
            writer.writerow([*place, answer if answer[0].isalpha() else f"{float(answer) + slip:.4f}"])
    return path
