"""An independent check of a solve, in long floats. It shares no code with mdpkit.

A policy is evaluated by the elimination of Grassmann, Taksar and Heyman, which never subtracts one chance from another,
so it stays accurate for a policy that takes 1e1000 steps to end. Policy iteration then looks for a better policy.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

LONG = np.longdouble
NOISE = 64 * np.finfo(LONG).eps  # a smaller relative gain is no reason to change an action
SLACK = 1e-12  # of the largest value: the check's own error, and the gap between a float and what it stands for
MOST_STEPS = 1e10  # the manual's limit: floats cannot settle a best policy that takes longer to end or to mix
WIDEST = 1e-4  # of the largest value: the manual's limit on a bound
ROUNDS = 200


class UndecidedError(Exception):
    """The question is beyond long floats too."""


class Chain:
    """A Markov chain, eliminated until one state, its root, is left of each closed class."""

    def __init__(self, chances):
        self.chances, self.rounds = chances, []
        random, states = np.random.default_rng(0), np.arange(chances.shape[0])
        times = np.ones(len(states), LONG)
        while True:
            rows = np.repeat(np.arange(len(states)), np.diff(chances.indptr))
            chances = sparse.csr_array(
                (chances.data * (rows != chances.indices), chances.indices, chances.indptr), chances.shape, copy=True
            )
            chances.eliminate_zeros()
            leaving = chances @ np.ones(len(states), LONG)
            if not leaving.any():
                break
            gone = _unlinked_states(chances, times, leaving, random)
            into, onward = chances[~gone][:, gone], chances[gone][:, ~gone]
            onward.data /= np.repeat(leaving[gone], np.diff(onward.indptr))
            self.rounds.append((states[gone], states[~gone], into, onward, leaving[gone]))
            times = times[~gone] + into @ (times[gone] / leaving[gone])
            chances, states = chances[~gone][:, ~gone] + into @ onward, states[~gone]
        self.roots, self.cycle_times = states, times
        if len(states) != _closed_classes(self.chances) or not np.isfinite(times).all():
            raise UndecidedError("a policy takes over 1e4900 steps")

    def gains(self, rewards):
        of_roots = self._gathered(rewards)[self.roots] / self.cycle_times
        return self._spread(np.zeros(len(rewards), LONG), of_roots)

    def totals(self, rewards):
        """The expected sum of the rewards until a root is reached."""
        return self._spread(self._gathered(rewards), 0)

    def _gathered(self, rewards):
        sums = rewards.astype(LONG)
        for gone, kept, into, _, leaving in self.rounds:
            sums[gone] /= leaving
            sums[kept] += into @ sums[gone]
        return sums

    def _spread(self, sums, of_roots):
        sums[self.roots] = of_roots
        for gone, kept, _, onward, _ in reversed(self.rounds):
            sums[gone] += onward @ sums[kept]
        return sums


def _unlinked_states(chances, times, leaving, random):
    """States to eliminate together. Those with few links go first, and those that hold the chain for long go last."""
    stays = np.where(leaving > 0, times / leaving, np.inf)
    ready = (leaving > 0) & (stays <= 1000 * np.sort(stays)[(np.count_nonzero(leaving) - 1) // 2])
    sources, targets = np.repeat(np.arange(len(times)), np.diff(chances.indptr)), chances.indices
    links = np.diff(chances.indptr) * np.bincount(targets, minlength=len(times))
    rank = np.where(ready, (links + 1) * random.uniform(1, 2, len(times)), np.inf)
    ready[np.where(rank[sources] > rank[targets], sources, targets)] = False
    return ready


def _links(chances):
    return sparse.csr_array((np.ones(chances.nnz), chances.indices, chances.indptr), chances.shape)


def _closed_classes(chances):
    count, classes = csgraph.connected_components(_links(chances), connection="strong")
    sources, targets = np.repeat(classes, np.diff(chances.indptr)), classes[chances.indices]
    return count - len(np.unique(sources[sources != targets]))


def _distances(links, targets):
    """The fewest moves from each state to one of the targets."""
    if not len(targets):
        return np.full(links.shape[0], np.inf)
    return csgraph.dijkstra(links.T, indices=targets, unweighted=True, min_only=True)


class Worth(NamedTuple):
    values: np.ndarray
    bias: np.ndarray | None
    chain: Chain


class Reference:
    """A case in long floats. Every state gets one more row, a free stay, which only some are allowed."""

    def __init__(self, case):
        self.case, n = case, case.size
        chances = case.weights.astype(LONG)
        chances.data /= np.repeat(chances @ np.ones(n, LONG), np.diff(chances.indptr))
        self.chances = sparse.vstack([chances, sparse.eye_array(n, dtype=LONG)], "csr")
        self.links = _links(self.chances)
        self.rewards = np.r_[case.rewards, np.zeros(n)].astype(LONG)
        self.owners = np.r_[np.repeat(np.arange(n), np.diff(case.offsets)), np.arange(n)]
        self.stays, self.ends = len(case.rewards) + np.arange(n), np.diff(case.offsets) == 0
        self.discount = LONG(str(case.discount))
        self.allowed = np.r_[np.ones(len(case.rewards), bool), self.ends]
        if case.criterion == "total":  # circling for free is worth 0
            self.allowed[self.stays[self.owners[self._lasting(self.allowed & (self.rewards == 0))]]] = True

    def policy_of(self, rows):
        policy = np.where(self.ends, self.stays, rows)
        if (policy >= len(self.owners)).any() or (self.owners[policy] != np.arange(len(policy))).any():
            raise ValueError("the policy gives a state a row that is not its own")
        return policy

    def worth(self, policy) -> Worth:
        chances, rewards = self.chances[policy], self.rewards[policy]
        if self.case.criterion == "discounted":  # the discount is a chance of ending
            ending = sparse.csr_array(np.full((len(policy), 1), 1 - self.discount))
            chain = Chain(
                sparse.block_array([[self.discount * chances, ending], [None, sparse.eye_array(1)]], format="csr")
            )
            return Worth(chain.totals(np.r_[rewards, 0])[:-1], None, chain)
        chain = Chain(chances)
        gains = chain.gains(rewards)
        if self.case.criterion == "average":
            return Worth(gains, chain.totals(rewards - gains), chain)
        values = chain.totals(rewards)
        for sign in (-1, 1):
            values[_distances(self.links[policy], chain.roots[sign * gains[chain.roots] > 0]) < np.inf] = sign * np.inf
        return Worth(values, None, chain)

    def optimum(self, policy, worth: Worth, enough=0) -> Worth:
        """Policy iteration. It stops early once the values have risen, but by no more than `enough`, three times."""
        if (lost := worth.values == -np.inf).any():  # no change of one action alone may help there
            mended = np.where(lost, self.ending_policy(policy), policy)
            if (mended != policy).any():
                policy, worth = mended, self.worth(mended)
        small = 0
        for _ in range(ROUNDS):
            better = self._improved(policy, worth)
            if (better == policy).all():
                return worth
            before, policy, worth = worth, better, self.worth(better)
            small = small + 1 if _gaps(worth.values, before.values).max() <= enough else 0
            if enough and small == 3:
                return worth
        raise UndecidedError("policy iteration did not settle")

    def _improved(self, policy, worth):
        values, allowed = worth.values, self.allowed
        if worth.bias is None:
            q = self.rewards + self.discount * (self.chances @ values)
            q[self.stays] = 0
            return self._greedy(policy, q, NOISE * abs(np.nan_to_num(q, posinf=0, neginf=0)), allowed)
        q, noise = self.chances @ values, NOISE * (self.chances @ abs(values))
        if ((better := self._greedy(policy, q, noise, allowed)) != policy).any():
            return better
        allowed = allowed & (q + noise >= (q - noise)[policy][self.owners])
        noise = NOISE * (abs(self.rewards) + self.chances @ abs(worth.bias))
        return self._greedy(policy, self.rewards + self.chances @ worth.bias, noise, allowed)

    def _greedy(self, policy, q, noise, allowed):
        rows = np.flatnonzero(allowed & (q - noise > (q + noise)[policy][self.owners]))
        rows, better = rows[np.argsort(q[rows])], policy.copy()
        better[self.owners[rows]] = rows  # the last is the best
        return better

    def ending_policy(self, otherwise):
        """A policy that is sure to end or to circle for free, from every state where one is."""
        live, goals = self.allowed.copy(), np.flatnonzero(self.allowed[self.stays])
        while True:
            rows = np.flatnonzero(live)
            choices = sparse.csr_array((np.ones(len(rows)), (self.owners[rows], rows)), self.links.shape[::-1])
            distances = _distances(choices @ self.links, goals)
            if np.isfinite(distances[self.owners[rows]]).all():
                break
            live = self._lasting(live & np.isfinite(distances[self.owners]))
        nearest = np.minimum.reduceat(distances[self.links.indices], self.links.indptr[:-1])
        rows = np.flatnonzero(live & (nearest < distances[self.owners]))
        rows, policy = rows[np.argsort(-(self.chances[rows] @ distances))], otherwise.copy()
        policy[self.owners[rows]], policy[goals] = rows, self.stays[goals]
        return policy

    def _lasting(self, live):
        """Those of the live rows that never lead to a state without one."""
        arrivals, counts = self.links.tocsc(), np.bincount(self.owners[live], minlength=self.case.size)
        waiting, live, counts, owners = (
            np.flatnonzero(counts == 0).tolist(),
            live.tolist(),
            counts.tolist(),
            self.owners.tolist(),
        )
        for state in waiting:
            for row in arrivals.indices[arrivals.indptr[state] : arrivals.indptr[state + 1]].tolist():
                if live[row]:
                    live[row] = False
                    counts[owners[row]] -= 1
                    if not counts[owners[row]]:
                        waiting.append(owners[row])
        return np.array(live)

    def induction(self, solution):
        """Over a finite horizon: the optimum, and what the solution's policies earn."""
        best = earned = np.zeros(self.case.size, LONG)
        for left in range(1, self.case.horizon + 1):
            q, best = self.rewards + self.discount * (self.chances @ best), np.full(len(best), -np.inf, LONG)
            np.maximum.at(best, self.owners[self.allowed], q[self.allowed])
            earned = (self.rewards + self.discount * (self.chances @ earned))[self.policy_of(solution.at(left).rows)]
        return best, earned


def _gaps(first, second):
    return np.where(first == second, 0, abs(first - second))


@np.errstate(all="ignore")
def fault_in(case, solution) -> str | None:
    """What is wrong with a solution, if anything."""
    reference, bound = Reference(case), solution.error_bound
    values = (-1 if case.minimize else 1) * solution.values
    if case.horizon:
        best, earned = reference.induction(solution)
    else:
        policy = reference.policy_of(solution.rows)
        worth = reference.worth(policy)
        earned, best = worth.values, reference.optimum(policy, worth, bound / 1000).values
        best = np.maximum(best, earned)
    scale = abs(best[np.isfinite(best)]).max(initial=0)
    for name, found, allowed in (("the value", values, bound), ("what the policy earns", earned, 2 * bound)):
        gaps = _gaps(found, best)
        if not gaps.max() <= allowed + SLACK * scale:
            state = gaps.argmax()
            return f"{name} in state {state} is {_shown(found[state])}, not {_shown(best[state])} (bound {bound:.2g})"
    largest_reward = abs(case.rewards).max()
    if bound > max(1.01 * WIDEST * (scale or largest_reward), 1e-30 * largest_reward):
        return f"the bound is {bound:.2g}, and the largest value only {_shown(scale)}"
    return None


@np.errstate(all="ignore")
def steps_of_best_policy(case) -> np.longdouble:
    """The longest that a best policy takes to end, or to reach the root of a closed class, from a finite value."""
    if case.criterion not in ("total", "average"):
        return LONG(case.horizon or 1 / (1 - case.discount))
    reference = Reference(case)
    policy = reference.ending_policy(reference.policy_of(case.offsets[1:] - 1))
    best = reference.optimum(policy, reference.worth(policy))
    return best.chain.totals(np.ones(case.size))[np.isfinite(best.values)].max(initial=0)


def _shown(number) -> str:
    return np.format_float_scientific(number, 12, trim="-")
