"""Checks `mk.estimate` on logs that are simulated from known models.

    python benchmarks/logs.py [coverage] [sepsis] [--trials 200]

`sepsis` needs `pip install --no-deps icu-sepsis`. That model is by Kartik Choudhary, Dhawal Gupta and Philip S. Thomas
(ICU-Sepsis, MIT licence), who built it from the MIMIC-III records.
"""

import argparse
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np

import mdpkit as mk


class World(NamedTuple):
    """A known model, and the policy that writes its logs. A state whose rows are all 0 is an end."""

    P: np.ndarray  # [s, a, s']
    R: np.ndarray  # [s, a, s']
    noise: float
    policy: np.ndarray  # [s, a]
    start: np.ndarray
    discount: float

    def q(self, values):
        return (self.P * (self.R + self.discount * values)).sum(axis=2)

    def values(self, policy):
        chain, rewards = np.einsum("sa,sat->st", policy, self.P), (policy * self.q(0)).sum(axis=1)
        return np.linalg.solve(np.eye(len(chain)) - self.discount * chain, rewards)

    def optimal_policy(self):
        policy = self.policy
        for _ in range(20):
            policy = np.eye(policy.shape[1])[self.q(self.values(policy)).argmax(axis=1)]
        return policy

    def value(self, policy):
        return self.start @ self.values(policy)

    def log(self, units, steps, rng):
        """Columns of up to `steps` records for each unit."""
        choices, moves, live = self.policy.cumsum(axis=1), self.P.cumsum(axis=2), self.P.any(axis=(1, 2))
        unit, state, parts = np.arange(units), rng.choice(len(self.start), units, p=self.start), []
        for time in range(steps):
            action = (choices[state] < rng.random((len(unit), 1))).sum(axis=1)
            after = (moves[state, action] < rng.random((len(unit), 1))).sum(axis=1)
            reward = self.R[state, action, after] + self.noise * rng.normal(size=len(unit))
            parts.append((unit, np.full(len(unit), time), state, action, reward, after))
            unit, state = unit[live[after]], after[live[after]]
        names = "unit", "time", "state", "action", "reward", "next_state"
        return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def following(self, solution):
        """A solution's policy as a matrix. In a state that the log does not show, practice goes on as before."""
        policy = self.policy.copy()
        for state in solution.mdp.states:
            if (chances := solution.action_probabilities(state)) and "unknown" not in chances:
                policy[state] = [chances.get(action, 0) for action in range(policy.shape[1])]
        return policy


def random_world(rng, states, actions, exploring, skill):
    """The logger's usual action is the best one in a share `skill` of the states. Otherwise it is random."""
    P = rng.dirichlet(np.full(states, 3 / states), (states, actions))
    R = rng.normal(size=(states, actions, 1)) * np.ones(states)
    world = World(P, R, 1.0, np.full((states, actions), 1 / actions), np.full(states, 1 / states), 0.9)
    random = np.eye(actions)[rng.integers(actions, size=states)]
    usual = np.where(rng.random((states, 1)) < skill, world.optimal_policy(), random)
    return world._replace(policy=(1 - exploring) * usual + exploring / actions)


def machine_world(rng):
    """Wear from 0 to 5, and a rare, costly failure. Practice replaces late, but not always."""
    P, R = np.zeros((2, 6, 2, 6))
    for wear in range(6):
        np.add.at(P[wear, 0], [wear, min(wear + 1, 5), 5], [0.7, 0.29 - 0.02 * wear, 0.01 + 0.02 * wear])
        P[wear, 1, 0], R[wear, 0], R[wear, 1] = 1, -wear - 60 * (np.arange(6) == 5), -15
    replacing = np.array([0.01, 0.02, 0.05, 0.1, 0.5, 0.95])
    return World(P, R, 0.5, np.column_stack([1 - replacing, replacing]), np.eye(6)[0], 0.95)


CASES = {  # a world, its units, and their steps
    "5 states, random actions": (lambda rng: random_world(rng, 5, 2, 1, 0), 20, 25),
    "20 states, fair practice": (lambda rng: random_world(rng, 20, 3, 0.3, 0.5), 100, 50),
    "20 states, near the best practice": (lambda rng: random_world(rng, 20, 4, 0.1, 1), 40, 25),
    "50 states, fair practice": (lambda rng: random_world(rng, 50, 4, 0.4, 0.5), 50, 20),
    "machines with rare failures": (machine_world, 50, 40),
}


def trial(world, units, steps, rng, resamples=200):
    """Whether the interval holds the optimum, whether the policy's holds its value, and the true values."""
    fit = mk.estimate(world.log(units, steps, rng), world.discount)
    doubt, value = fit.bootstrap(resamples), world.value(world.following(fit.policy))
    optimum, plain = world.value(world.optimal_policy()), world.value(world.following(mk.solve(fit.model)))
    covered = doubt.interval[0] <= optimum <= doubt.interval[1]
    return (
        covered,
        doubt.policy_interval[0] <= value <= doubt.policy_interval[1],
        world.value(world.policy),
        value,
        plain,
    )


def coverage(trials):
    print("| log | records | `interval` holds | `policy_interval` holds | `fit.policy` worse | plain optimum worse |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (make, units, steps) in CASES.items():
        rng = np.random.default_rng(1)
        best, own, logged, value, plain = np.array([trial(make(rng), units, steps, rng) for _ in range(trials)]).T
        shares = (f"{share.mean():.1%}" for share in (best, own, value < logged - 1e-9, plain < logged - 1e-9))
        print(f"| {name} | {units * steps:,} | {' | '.join(shares)} |", flush=True)


def sepsis(trials):
    data = np.load(distribution("icu-sepsis").locate_file("icu_sepsis/envs/assets/dynamics.npz"))
    P, ends = data["tx_mat"], [713, 714, 715]
    P[ends] = 0
    world = World(P, data["r_mat"], 0.0, data["expert_policy"], data["d_0"], 1.0)
    print("\n| policy | true chance of survival | as estimated from the log |\n|---|--:|---|")
    print(f"| the clinicians' | {world.value(world.policy):.3f} | |")
    print(f"| the best | {world.value(world.optimal_policy()):.3f} | |")
    for patients in (1_000, 10_000, 100_000):
        fit = mk.estimate(world.log(patients, 500, np.random.default_rng(0)), 1, terminal=ends[:2])
        doubt, plain = fit.bootstrap(), mk.solve(fit.model)
        true, plain_true = (world.value(world.following(each)) for each in (fit.policy, plain))
        low, high = doubt.policy_interval
        print(
            f"| `fit.policy`, from {patients:,} patients | {true:.3f} | {doubt.value:.3f} ({low:.3f} to {high:.3f}) |"
        )
        print(f"| the plain optimum, from the same | {plain_true:.3f} | {plain.start_value:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["coverage"])
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    for part in arguments.parts:
        {"coverage": coverage, "sepsis": sepsis}[part](arguments.trials)
