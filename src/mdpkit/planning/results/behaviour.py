"""What happens when a policy is followed."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import count

import numpy as np

from mdpkit.errors import ModelError, RoundingError
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import chain_of
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, spans
from mdpkit.linalg.chains import Chain
from mdpkit.models.absorbing import absorbing_states
from mdpkit.models.checks import Numbers
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import TOTAL, Criterion
from mdpkit.planning.operators.stored import StoredRows, expectations
from mdpkit.planning.policies import mixed
from mdpkit.planning.run import Run
from mdpkit.rational import fraction

Node = tuple[int, int]  # a state, and the decisions made so far where there is a horizon


@dataclass(frozen=True)
class Behaviour:
    mdp: MDP
    criterion: Criterion
    exact: bool
    rows: Array
    weights: Array | None  # of each row, if the policy is given that way
    plan: Array | None  # the rows taken with 1, 2, ... decisions left, if they vary
    final: Array | None  # the values when a horizon is reached

    def moves(self, exact: bool) -> tuple[Numbers, Array]:
        """A table, and the row of it that each state takes at each time. The last time's rows hold from then on."""
        numbers = self.mdp.numbers(exact)
        if self.plan is not None and len(self.plan):
            return numbers, self.plan[::-1]
        if self.weights is None:
            return numbers, self.rows[None]
        numbers = mixed(numbers, self.weights if exact else self.weights.astype(float))
        return numbers, np.where(numbers.table.terminal, INDEX(NONE), numbers.table.offsets[:-1])[None]

    @cached_property
    def chain(self) -> Chain:
        if self.criterion.horizon is not None:
            raise ModelError("A finite horizon has no long run.")
        return Chain(self._chain_table(self.exact))

    @cached_property
    def ends(self) -> Array:
        """Whether an episode is over in each state. An absorbing state that has a final value still waits for it."""
        if self.final is None:
            return self.mdp.absorbing
        return np.asarray(self.mdp.table.terminal | (self.mdp.absorbing & (self.final == 0)))

    def values_within(self, steps: int) -> Array:
        """What the policy earns from each state if the episode is cut short after this many steps."""
        (table, _), policies = self.moves(self.exact)
        discount = 1 if self.criterion.discount is None else self.criterion.discount
        discount = fraction(discount) if self.exact else float(discount)
        values, chain = np.zeros(table.n_states, table.rewards.dtype), None
        for time in reversed(range(steps)):
            if chain is None or time < len(policies) - 1:
                chain = chain_of(table, policies[min(time, len(policies) - 1)])
            later, values = values, np.zeros_like(values)
            values[~chain.terminal] = chain.rewards + discount * expectations(chain, later)
            if len(policies) == 1 and np.array_equal(values, later):
                break
        return values

    def endings(self, start: Array) -> Array:
        """The chance of ending in each of the `ends`; the other states' numbers mean nothing."""
        if self.criterion.horizon is None:
            return self.chain.arrivals(start)
        return deque(self._distributions(start), maxlen=1)[0]

    def expected_steps(self, start: Array) -> Number:
        if self.criterion.horizon is not None:
            alive = [where[~self.ends].sum() for where in self._distributions(start)]
            return sum(alive[:-1]) if self.exact else float(sum(alive[:-1]))
        total = (start[start != 0] * self._steps[start != 0]).sum()
        return total if self.exact else float(total)

    @cached_property
    def _steps(self) -> Array:
        def counting(exact: bool) -> StoredRows:
            table = self._chain_table(exact)
            return StoredRows(table.paying(0 * table.rewards - 1), 1 if exact else 1.0, 4 * self.mdp.checked.roundoff)

        try:
            return np.asarray(0 - Criterion(TOTAL, None).answer(self.mdp, counting, Run(), self.exact).values)
        except RoundingError:
            raise RoundingError("From some states, this policy takes too many steps for floats to count.") from None

    def _chain_table(self, exact: bool) -> Table:
        numbers, policies = self.moves(exact)
        return chain_of(numbers.table, np.where(self.ends, INDEX(NONE), policies[0]))

    def _distributions(self, start: Array) -> Iterator[Array]:
        """Where the process is at each time up to the horizon."""
        (table, _), policies = self.moves(self.exact)
        yield (where := start)
        for time in range(self.criterion.horizon or 0):
            policy = policies[min(time, len(policies) - 1)]
            moving = (policy != NONE) & (where != 0)
            rows, entries = policy[moving], spans(table.starts, policy[moving])
            flows = np.repeat(where[moving], table.starts[rows + 1] - table.starts[rows]) * table.probabilities[entries]
            where = np.where(moving, 0 * where, where)
            np.add.at(where, table.successors[entries], flows)
            yield where

    def likeliest_path(self, origin: int) -> list[int]:
        """Dijkstra's search, with -log(probability) as the length of a move."""
        (table, _), policies = self.moves(exact=False)
        horizon, absorbing = self.criterion.horizon, absorbing_states(Numbers(table.paying(0 * table.rewards)))

        def onward(node: Node) -> dict[int, float]:
            row = policies[min(node[1], len(policies) - 1), node[0]]
            chances: dict[int, float] = {}
            entries = slice(table.starts[row], table.starts[row + 1])
            for state, chance in zip(
                table.successors[entries].tolist(), table.probabilities[entries].tolist(), strict=True
            ):
                chances[state] = chances.get(state, 0.0) + chance
            return chances

        if horizon is None and not Graph(chain_of(table, policies[0])).reach(absorbing).found[origin]:
            path = {origin: None}
            while (state := max(chances := onward((next(reversed(path)), 0)), key=chances.__getitem__)) not in path:
                path[state] = None
            return [*path, state]

        before: dict[Node, Node | None] = {}
        queue: list[tuple[float, int, Node, Node | None]] = [(0.0, 0, (origin, 0), None)]
        ticket = count(1)  # equal chances go to the outcome that is listed first
        while True:
            length, _, node, previous = heappop(queue)
            if node in before:
                continue
            before[node] = previous
            if absorbing[node[0]] or node[1] == horizon:
                return _traced_back(before, node)
            for state, chance in onward(node).items():
                if (after := (state, 0 if horizon is None else node[1] + 1)) not in before:
                    heappush(queue, (length - math.log(chance), next(ticket), after, node))


def _traced_back(before: dict[Node, Node | None], node: Node | None) -> list[int]:
    path = []
    while node:
        path.append(node[0])
        node = before[node]
    return path[::-1]
