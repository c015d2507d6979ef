"""Finds the rule of a grid that came as a bare table, such as FrozenLake, so that a sheet can state it in words."""

from collections import Counter, defaultdict
from fractions import Fraction
from typing import NamedTuple

from mdpkit.kernels.table import Number
from mdpkit.models.grids.grid import SLIPS, turned
from mdpkit.models.grids.layout import Layout
from mdpkit.worked.model import Model

Outcomes = dict[tuple[int, Number], Number]  # {(next state, reward): probability}


class GridRule(NamedTuple):
    """The rule of `mk.grid`, with rewards paid on entry."""

    success: Number
    slip: str
    step_reward: Number
    rewards: dict[int, Number]  # of the cells that pay something else
    exceptions: list[tuple[int, int]]  # each (state, row) that does not follow the rule


def find_rule(model: Model) -> GridRule | None:
    """The rule with the fewest exceptions, if most moves follow it."""
    mdp, layout = model.mdp, model.mdp.layout
    if layout is None or not (outcomes := _outcomes(model)):
        return None
    for state in {state for state, _ in outcomes if state < len(layout.cells)}:
        if not layout.moves.keys() <= set(mdp.actions(mdp.states[state])):
            return None
    step_reward, rewards = _rewards(outcomes)
    chances = Counter(chance for row in outcomes.values() for chance in row.values())
    rules = [
        GridRule(success, slip, step_reward, rewards, []) for success, _ in chances.most_common(3) for slip in SLIPS
    ]
    cells = layout.cells.tolist()
    for rule in rules:
        for (state, row), actual in outcomes.items():
            move = layout.moves.get(model.action(row)) if state < len(cells) else None
            if move is None or _expected(rule, layout, cells[state], move) != actual:
                rule.exceptions.append((state, row))
    best = min(rules, key=lambda rule: len(rule.exceptions))
    return best if 2 * len(best.exceptions) < len(outcomes) else None


def _outcomes(model: Model) -> dict[tuple[int, int], Outcomes]:
    mdp = model.mdp
    return {
        (state, row): {
            (mdp.states.index(successor), reward): chance
            for successor, chance, reward in mdp.outcomes(label, model.action(row), exact=True)
        }
        for state, label in enumerate(mdp.states)
        for row in model.rows(state)
    }


def _rewards(outcomes: dict[tuple[int, int], Outcomes]) -> tuple[Number, dict[int, Number]]:
    """The commonest reward, and the commonest of each cell that never pays that."""
    paid: dict[int, Counter[Number]] = defaultdict(Counter)
    for row in outcomes.values():
        for successor, reward in row:
            paid[successor][reward] += 1
    usual = sum(paid.values(), Counter()).most_common(1)[0][0]
    return usual, {state: counts.most_common(1)[0][0] for state, counts in paid.items() if usual not in counts}


def _expected(rule: GridRule, layout: Layout, cell: list[int], move: tuple[int, int]) -> Outcomes:
    astray = Fraction(1 - rule.success) / len(SLIPS[rule.slip])
    outcomes: Outcomes = {}
    for turn, chance in [((1, 0), rule.success), *((turn, astray) for turn in SLIPS[rule.slip] if astray)]:
        down, right = turned(move, turn)
        row, column = cell[0] + down, cell[1] + right
        is_open = 0 <= row < layout.shape[0] and 0 <= column < layout.shape[1] and layout.states[row, column] >= 0
        state = int(layout.states[row, column] if is_open else layout.states[cell[0], cell[1]])
        outcome = state, rule.rewards.get(state, rule.step_reward)
        outcomes[outcome] = outcomes.get(outcome, 0) + chance
    return outcomes
