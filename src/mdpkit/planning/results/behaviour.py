"""What happens when a policy is followed."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from heapq import heappop, heappush
from itertools import count, islice

import numpy as np

from mdpkit.errors import ModelError, RoundingError
from mdpkit.graphs.graph import Graph
from mdpkit.graphs.subtables import chain_of
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table, boundaries, frozen, spans
from mdpkit.linalg.chains import Chain
from mdpkit.models.absorbing import closed_states
from mdpkit.models.checks import Numbers
from mdpkit.models.mdp import MDP
from mdpkit.planning.criteria import TOTAL, Criterion
from mdpkit.planning.criteria.horizon import MAX_KEPT
from mdpkit.planning.operators.stored import StoredRows, expectations
from mdpkit.planning.policies import mixed
from mdpkit.planning.results import continuous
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
    chances: Mapping[int, Array] = field(default_factory=dict)  # {decisions left: row weights} where a plan randomises

    def moves(self, exact: bool) -> tuple[Numbers, Array]:
        """A table, and the row of it that each state takes at each time. The last time's rows hold from then on."""
        if self._has_own_stages:
            return _joined([_taken(*self._stage(left), exact) for left in self._decisions_left])
        if self.plan is not None and len(self.plan):
            return self.mdp.numbers(exact), self.plan[::-1]
        if self.weights is None:
            return self.mdp.numbers(exact), self.rows[None]
        numbers, rows = _taken(self.mdp, self.weights, exact)
        return numbers, rows[None]

    def entry_actions(self) -> Array:
        """The action behind each entry of the table that `moves` gives."""
        if self._has_own_stages:
            return np.concatenate([_entry_actions(*self._stage(left)) for left in self._decisions_left])
        return _entry_actions(self.mdp, self.weights if self.plan is None else None)

    @property
    def _has_own_stages(self) -> bool:
        """Whether the stages cannot all be read from the model's one table."""
        return bool((self.mdp.stages or self.chances) and self.criterion.horizon)

    @property
    def _decisions_left(self) -> range:
        return range(self.criterion.horizon or 0, 0, -1)

    def _stage(self, left: int) -> tuple[MDP, Array]:
        """The model with this many decisions left, and the weights of its rows."""
        assert self.plan is not None
        mdp, rows = self.mdp.with_left(left), self.plan[left - 1]
        if left in self.chances:
            return mdp, self.chances[left]
        return mdp, np.bincount(rows[rows != NONE], minlength=len(mdp.table.rewards))

    def _tables(self) -> Iterator[tuple[Table, Array]]:
        """As `moves`, but one time after another, so that a model by stage is held one stage at a time."""
        if self._has_own_stages:
            stages = (_taken(*self._stage(left), self.exact) for left in self._decisions_left)
            yield from ((numbers.table, rows) for numbers, rows in stages)
        else:
            (table, _), policies = self.moves(self.exact)
            yield from ((table, policies[min(time, len(policies) - 1)]) for time in count())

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
        if self.mdp.stages:
            stages = (self.mdp.with_left(left).absorbing for left in self._decisions_left)
            return np.asarray(reduce(np.logical_and, stages, self.final == 0))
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
        return deque(self.distributions(start), maxlen=1)[0]

    def expected_steps(self, start: Array) -> Number:
        if self.criterion.horizon is not None:
            alive = [where[~self.ends].sum() for where in self.distributions(start)]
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

    def distributions(self, start: Array, steps: int | None = None) -> Iterator[Array]:
        """Where the process is at each time, up to the horizon or for some steps."""
        where, ended = start, 0 * start  # kept apart, since a state that ends one stage may act in a later one
        yield start
        for table, policy in islice(self._tables(), (self.criterion.horizon or 0) if steps is None else steps):
            moving = (policy != NONE) & (where != 0)
            rows, entries = policy[moving], spans(table.starts, policy[moving])
            flows = np.repeat(where[moving], table.starts[rows + 1] - table.starts[rows]) * table.probabilities[entries]
            where, ended = 0 * where, np.where(moving, ended, ended + where)
            np.add.at(where, table.successors[entries], flows)
            yield where + ended

    def trace(self, start: Array, steps: int, every: float) -> Array:
        """The distributions as one array. In a model of rates, a step lasts `every` units of time."""
        if (steps + 1) * len(start) > MAX_KEPT:
            raise ModelError(f"In a trace, steps times states may be up to {MAX_KEPT:,}.")
        if self.mdp.clock is None:
            return np.array(list(self.distributions(start, steps)))
        chain, ticks = self._chain_table(exact=False), float(every * self.mdp.clock)
        return np.array(list(continuous.distributions(chain, start.astype(float), ticks, steps)))

    def likeliest_path(self, origin: int) -> list[int]:
        """Dijkstra's search, with -log(probability) as the length of a move."""
        (table, _), policies = self.moves(exact=False)
        horizon, absorbing = self.criterion.horizon, closed_states(table)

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
            if absorbing[node[0]] or node[1] == horizon or policies[min(node[1], len(policies) - 1), node[0]] == NONE:
                return _traced_back(before, node)
            for state, chance in onward(node).items():
                if (after := (state, 0 if horizon is None else node[1] + 1)) not in before:
                    heappush(queue, (length - math.log(chance), next(ticket), after, node))


def _taken(mdp: MDP, weights: Array, exact: bool) -> tuple[Numbers, Array]:
    """A table with one row for what each state does, and each state's row."""
    numbers = mixed(mdp.numbers(exact), weights if exact else weights.astype(float))
    return numbers, np.where(numbers.table.terminal, INDEX(NONE), numbers.table.offsets[:-1])


def _joined(stages: list[tuple[Numbers, Array]]) -> tuple[Numbers, Array]:
    """The rows of all stages in one table. Only the first stage's belong to its states."""
    tables = [numbers.table for numbers, _ in stages]
    firsts = boundaries(np.array([len(table.rewards) for table in tables]))
    starts = boundaries(np.concatenate([np.diff(table.starts) for table in tables]))
    columns = (np.concatenate([table[field] for table in tables]) for field in (2, 3, 4))
    payoffs = np.concatenate([np.asarray(numbers.payoffs) for numbers, _ in stages])
    policies = [np.where(rows == NONE, rows, rows + first) for (_, rows), first in zip(stages, firsts, strict=False)]
    return Numbers(Table.of(tables[0].offsets, starts, *columns), frozen(payoffs)), np.array(policies)


def _entry_actions(mdp: MDP, weights: Array | None) -> Array:
    rows = np.arange(len(mdp.table.rewards)) if weights is None else np.flatnonzero(weights)
    return np.repeat(mdp.action_labels.array()[mdp.action_codes()[rows]], np.diff(mdp.table.starts)[rows])


def _traced_back(before: dict[Node, Node | None], node: Node | None) -> list[int]:
    path = []
    while node:
        path.append(node[0])
        node = before[node]
    return path[::-1]
