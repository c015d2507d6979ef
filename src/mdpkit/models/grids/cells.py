"""What the cells of a grid mean, read from the model's table."""

from functools import cached_property

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.models.mdp import MDP

ARROWS = {(0, -1): "←", (-1, 0): "↑", (1, 0): "↓", (0, 1): "→", (-1, -1): "↖", (-1, 1): "↗", (1, -1): "↙", (1, 1): "↘"}
MOST_SEARCHED = 2500  # cells among which those that cannot be entered are sought


class Cells:
    """Each array has an item for each state that lies in a cell."""

    def __init__(self, mdp: MDP) -> None:
        if mdp.layout is None:
            raise ModelError("The model is not a grid.")
        self.mdp, self.layout = mdp, mdp.layout
        self.centres = self.layout.cells[:, ::-1]  # (x, y) is (column, row)
        self.count = len(self.centres)

    def name(self, state: int) -> str | None:
        return self.layout.names.get(tuple(self.centres[state, ::-1].tolist()))

    def directions(self) -> Array:
        """The (x, y) that each row of the table aims for; (0, 0) if it is no move."""
        steps = [self.layout.moves.get(action, (0, 0))[::-1] for action in self.mdp.action_labels]
        return np.asarray(np.array(steps, np.int8).reshape(-1, 2).take(self.mdp.action_codes(), axis=0))

    @cached_property
    def ends(self) -> Array:
        """Whether no move is ever made from a cell: it is terminal, can only be left by an exit, or is a gate."""
        table = self.mdp.table
        ends, single = table.terminal[: self.count], np.flatnonzero(np.diff(table.offsets)[: self.count] == 1)
        ends[single] = table.successors[table.starts[table.offsets[single]]] >= self.count
        ends[list(self._gates.values())] = True
        return ends

    @cached_property
    def rewards(self) -> Array:
        """What each cell pays to whoever enters it or, as the model has it, occupies it. NaN where that varies."""
        table, payoffs = self.mdp.numbers()
        payers, paid = (table.owners(), table.rewards) if payoffs is None else (table.successors, payoffs)
        rewards = np.full(table.n_states, np.nan)
        rewards[payers] = paid
        rewards[payers[rewards[payers] != paid]] = np.nan
        for row, gate in self._gates.items():
            rewards[gate] = table.rewards[row] if table.starts[row + 1] - table.starts[row] == 1 else np.nan
        return np.asarray(0 + self.mdp.sign * rewards[: self.count])

    @cached_property
    def usual_reward(self) -> float:
        amounts, counts = np.unique(self.rewards[~self.ends & ~np.isnan(self.rewards)], return_counts=True)
        return float(amounts[counts.argmax()]) if len(counts) else 0.0

    @cached_property
    def special(self) -> Array:
        """Whether a cell that is not an end has a reward of its own."""
        return np.asarray(~self.ends & ~np.isnan(self.rewards) & (self.rewards != self.usual_reward))

    def merits(self) -> Array:
        """1 for each end that is a prize, -1 for a penalty, and otherwise 0."""
        paid, usual = self.mdp.sign * self.rewards[self.ends], self.mdp.sign * self.usual_reward
        return np.asarray(1 * ((paid > usual) & (paid >= 0)) - ((paid < usual) & (paid <= 0)))

    def along(self, states: list[int]) -> list[int]:
        """The cells that a sequence of states passes through. If it leaves the grid by a gate, that is the last."""
        inside, table = [state for state in states if state < self.count], self.mdp.table
        if inside and states[-1] >= self.count:
            rows = [row for row in range(*table.offsets[inside[-1] : inside[-1] + 2]) if row in self._gates]
            inside += [self._gates[row] for row in rows if table.successors[table.starts[row]] == states[-1]][:1]
        return inside

    @cached_property
    def _gates(self) -> dict[int, int]:
        """{row: the cell that it aims for}, where no one ever stands on that cell, as on CliffWalking's cliff."""
        if self.count > MOST_SEARCHED:
            return {}
        table, directions = self.mdp.table, self.directions()
        stood_on = self.mdp.start_weights() > 0
        stood_on[table.successors] = True
        rows = np.flatnonzero(stood_on[table.owners()] & directions.any(axis=1))
        x, y = (self.centres[table.owners()[rows]] + directions[rows]).T
        aims = np.pad(self.layout.states, 1, constant_values=-1)[y + 1, x + 1]
        pairs = zip(rows.tolist(), aims.tolist(), strict=True)
        return {row: aim for row, aim in pairs if aim >= 0 and not stood_on[aim] and self.name(aim)}
