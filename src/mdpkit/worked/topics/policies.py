"""Policy iteration, the evaluation of a given policy, and the chance that it reaches a state."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from mdpkit.algebra.given import number
from mdpkit.errors import ModelError, check_count
from mdpkit.graphs.graph import Graph
from mdpkit.kernels.table import INDEX, NONE, Array, Number, Table
from mdpkit.models.mdp import MDP
from mdpkit.planning.evaluate import evaluate
from mdpkit.planning.methods import Search
from mdpkit.planning.methods.policy_iteration import policy_iteration as improve_repeatedly
from mdpkit.planning.operators import Step
from mdpkit.planning.operators.stored import StoredRows
from mdpkit.planning.policies import mixed, policy_weights
from mdpkit.planning.results.solution import Solution
from mdpkit.worked import formulas, tables
from mdpkit.worked.document import Block, Equation, Equations, Only, Paragraph, stated
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Listing, Name, formula
from mdpkit.worked.items import Item, Own
from mdpkit.worked.language import say
from mdpkit.worked.model import Model, best_rows
from mdpkit.worked.model_items import action_items, backed_up, q_items, value_item
from mdpkit.worked.topics.values import chosen_sweeps, indexed, sweep_kind

MOST_POLICIES = 200
SPARE_ROUNDS = 4  # a worksheet has room for a multiple of this many
MOST_TABULATED = 8  # states for which a policy of one action is still given as a table


def _policy(model: Model, given: Any) -> Any:
    """A policy as `evaluate` takes it. A state with only one action may be left out.

    It is "uniform", one action for every state that has it, a list of actions, or {state: action or probabilities}.
    """
    mdp = model.mdp
    if isinstance(given, Solution) or (isinstance(given, str) and given == "uniform"):
        return given
    actions = {state: actions for state in mdp.states if (actions := mdp.actions(state))}
    if given is None:
        return {state: choices[0] for state, choices in actions.items()}
    if isinstance(given, list | tuple | np.ndarray) and given not in mdp.action_labels:
        if len(given) not in (len(actions), len(mdp.states)):
            raise ModelError(f"The policy lists {len(given):,} actions for {len(actions):,} states that have any.")
        given = dict(zip(actions if len(given) == len(actions) else mdp.states, given, strict=True))
    elif not isinstance(given, Mapping):
        action = mdp.action_labels.typed(given)
        given = {state: action for state, choices in actions.items() if action in choices}
    forced = {state: choices[0] for state, choices in actions.items() if len(choices) == 1}
    return forced | {mdp.states.typed(state): _choice(mdp, given[state]) for state in given if given[state] is not None}


def _choice(mdp: MDP, given: Any) -> Any:
    if isinstance(given, Mapping):
        return {mdp.action_labels.typed(action): number(chance, "A probability") for action, chance in given.items()}
    return mdp.action_labels.typed(given)


def _system(model: Model, table: Table, rows: Array, symbol: Inline) -> Equations:
    return Equations(
        [
            Equation(
                formulas.value_of(model, state, symbol), [formulas.in_values(model, table, int(rows[state]), symbol)]
            )
            for state in model.states
        ]
    )


def policy_iteration(model: Model, policy: Any = None, rounds: Any = None, working: str = "collected") -> Working:
    if model.criterion == "average" or model.horizon is not None:
        raise ModelError("Policy iteration is shown for the discounted and total criteria.")
    first = _first_rows(model, policy)
    every = _until_stable(model, first)
    shown = every if rounds is None else every[: check_count("rounds", rounds, 1)]
    yield _first_policy(model, first)
    if not np.array_equal(first, every[0][0]):
        yield Paragraph(say("policies.never-ends"), given=True)
        yield _first_policy(model, every[0][0])
    # A worksheet has room for more rounds than are needed, or it would say when the policy stops changing.
    room = min(rounds or MOST_POLICIES, (len(every) // SPARE_ROUNDS + 1) * SPARE_ROUNDS)
    if room > 1:
        yield Only("worksheet", Paragraph(say("policies.spare-rounds"), given=True))
    chosen: dict[int, Item] = {}
    for count, (evaluated, step) in enumerate(shown):
        yield from _iteration(model, count, evaluated, step, working)
        yield from _iteration_items(model, count, evaluated, step.values, chosen)
    for count in range(len(shown), room):
        yield from (Only("worksheet", block) for block in _iteration(model, count, *shown[-1], working))
    counts: dict[str, Inline] = {"evaluations": str(len(every)), "changes": str(len(every) - 1)}
    if len(shown) < len(every):
        yield Paragraph(say("policies.goes-on"))
    else:
        reached = model.mdp.sign * every[-1][1].values.astype(float)
        is_optimal = model.discount < 1 or np.allclose(reached, model.solution.values.astype(float), 1e-9, 1e-9)
        yield Paragraph(say("policies.stable" if is_optimal else "policies.best-that-ends", **counts))
    yield Found({**counts})


def _first_policy(model: Model, rows: Array) -> Paragraph:
    choices: list[Inline] = [
        formula("π_0({s}) = {a}", s=tables.state_name(model, state), a=Name(model.action(rows[state])))
        for state in model.states
    ]
    return Paragraph(say("policies.start", policy=Listing(choices)), given=True)


def _first_rows(model: Model, policy: Any) -> Array:
    table = model.mdp.table
    chosen = np.flatnonzero(policy_weights(model.mdp, _policy(model, policy), False))
    if len(chosen) != np.count_nonzero(~table.terminal):
        raise ModelError(
            "Policy iteration starts from one action in each state. Show `evaluation` for a random policy."
        )
    rows = np.full(table.n_states, NONE, INDEX)
    rows[~table.terminal] = chosen
    return rows


def _until_stable(model: Model, first: Array) -> list[tuple[Array, Step]]:
    """Each policy, with its values and their backup."""
    if model.discount == 1 and not Graph(model.mdp.table).all_may_end():
        raise ModelError("At discount 1, policy iteration needs a policy that ends, and some state here has none.")
    rounds: list[tuple[Array, Step]] = []
    for step in improve_repeatedly(StoredRows(model.table, model.discount), model.values(), Search(first)):
        assert step.evaluated is not None
        if not rounds or not np.array_equal(step.evaluated, rounds[-1][0]):  # in floats the last policy is solved again
            rounds.append((step.evaluated, step))
        if len(rounds) > MOST_POLICIES:
            raise ModelError(f"Policy iteration takes more than {MOST_POLICIES} policies here, too many to read.")
    return rounds


def _iteration(model: Model, count: int, evaluated: Array, step: Step, working: str) -> Iterator[Block]:
    policy = indexed("π", count)
    yield Paragraph(say("policies.evaluate", policy=policy), given=True)
    system = _system(model, model.table, evaluated, "V")
    if working == "outcomes":
        for state, (_, rights) in zip(model.states, system.equations, strict=True):
            rights.insert(0, formulas.by_outcome(model, state, int(evaluated[state])))
    yield system
    q = {state: model.q(state, step.values) for state in model.states}
    extra: list[tables.PerState] = [
        (policy, lambda state: Name(model.action(evaluated[state]))),
        (formula("V"), lambda state: model.shown(step.values[state])),
        (indexed("π", count + 1), lambda state: Name(model.action(step.policy[state]))),
    ]
    best = {state: best_rows(rows) for state, rows in q.items()}
    yield tables.q_table(model, q, best, formula("Q"), extra, say("policies.improve", policy=policy))


def _iteration_items(model: Model, count: int, evaluated: Array, values: Array, chosen: dict[int, Item]) -> Working:
    """`chosen` holds the items that asked for this policy, and then those that ask for the next."""
    mdp, policy = model.mdp, dict(chosen)

    @cache
    def values_of(rows: tuple[int, ...]) -> Array:
        actions = {mdp.states[state]: model.action(row) for state, row in enumerate(rows) if row != NONE}
        return evaluate(mdp, actions, criterion=model.criterion, exact=model.exact).values

    def own_value(state: int, own: Own) -> Number:
        rows = evaluated.tolist()
        for each, item in policy.items():
            if model.action(rows[each]) not in own(item):
                rows[each] = mdp.row(mdp.states[each], own(item)[0])
        return values_of(tuple(rows))[state]

    asked = {
        state: value_item(model, f"V^π_{count}", state, values[state], partial(own_value, state) if policy else None)
        for state in model.states
    }
    yield from asked.values()
    for state in model.states:
        q = model.q(state, values)
        items = q_items(model, f"Q^π_{count}", state, q, values, asked)
        yield from items.values()
        for item in action_items(model, f"π_{count + 1}", state, best_rows(q), items):
            chosen[state] = item
            yield item


def _sweep_items(model: Model, table: Table, iterates: Mapping[int, Mapping[int, Number]], in_place: bool) -> Working:
    """A sweep's values follow from the last one's, where that is shown whole."""
    asked: dict[int, Item] = {}
    for count, values in iterates.items():
        last, linked = dict(asked), model.whole and (count == 1 or count - 1 in iterates)
        for state, value in values.items():
            row = int(table.offsets[state])
            follows = (
                backed_up(model, row, model.values(), dict(asked) if in_place else last, table) if linked else None
            )
            asked[state] = value_item(model, f"V_{count}", state, value, follows)
            yield asked[state]


def _stated(model: Model, policy: Any, weights: Array) -> Block:
    if policy == "uniform":
        return Paragraph(say("policies.uniform"), given=True)
    counts = np.diff(model.mdp.table.offsets).astype(int)
    taken = np.unique(model.mdp.action_codes(np.flatnonzero(np.repeat(counts > 1, counts) & (weights > 0))))
    if len(taken) == 1 and (not model.whole or len(model.states) > MOST_TABULATED):
        return Paragraph(say("policies.always", action=Name(model.mdp.action_labels[int(taken[0])])), given=True)
    chances = {state: {row: Given(weights[row]) for row in model.rows(state)} for state in model.states}
    return stated(tables.by_action(model, chances, formula("π(a | s)"), [], say("policies.given")))


def evaluation(model: Model, policy: Any = "uniform", sweeps: Any = None, in_place: bool = False) -> Working:
    policy, symbol = _policy(model, policy), formula("V^π")
    weights = policy_weights(model.mdp, policy, model.exact)
    yield _stated(model, policy, weights)
    table = mixed(model.mdp.numbers(model.exact), weights).table
    if model.criterion != "average" and model.horizon is None:
        yield Paragraph(say("policies.system"), given=True)
        yield _system(model, table, table.offsets, symbol)
    if sweeps is not None:
        counts = chosen_sweeps(sweeps)
        yield sweep_kind(in_place)
        steps = enumerate(islice(model.sweeps(model.values(), in_place, table), counts[-1] + 1))
        iterates = {count: model.kept(step.values) for count, step in steps if count in counts}
        yield from tables.sweeps_tables(model, iterates, lambda count: indexed("V", count), say("policies.sweeps"))
        yield from _sweep_items(model, table, iterates, in_place)
    solution = evaluate(model.mdp, policy, criterion=model.criterion, horizon=model.horizon, exact=model.exact)
    header = say("column.gain") if model.criterion == "average" else symbol
    yield tables.values_table(model, [(header, model.mdp.sign * solution.values)], say("policies.values"))
    for state in model.states:
        name = "gain" if model.criterion == "average" else "V^π"
        yield value_item(model, name, state, model.mdp.sign * solution.values[state])
    yield Found({"policy_value": lambda state: solution.value(model.mdp.states.typed(state))})


def reaching(model: Model, target: Any, policy: Any = None) -> Working:
    if model.horizon is not None:
        raise ModelError("The chance of reaching a state is worked with no horizon.")
    mdp, target = model.mdp, model.mdp.states.typed(target)
    chosen = _policy(model, model.solution if policy is None else policy)
    weights = policy_weights(mdp, chosen, model.exact)
    chances = _chances(mixed(mdp.numbers(model.exact), weights).table, model.position(target))
    chance = (chances * mdp.start_weights(model.exact)).sum()
    if policy is not None and (model.readable or not model.whole):
        yield _stated(model, chosen, weights)
    yield Paragraph(
        say("policies.reaching-optimal" if policy is None else "policies.reaching", target=Name(target), chance=chance)
    )
    yield Item("P", (target,), chance)
    yield Found({"chance": chance})


def _chances(chain: Table, target: int) -> Array:
    """They are the values of the chain in which only reaching the target pays, and ends the episode."""
    owners = np.repeat(chain.owners(), np.diff(chain.starts))
    moves = zip(owners.tolist(), chain.successors.tolist(), chain.probabilities.tolist(), strict=True)
    rows = [(state, 0, reached, chance, int(reached == target)) for state, reached, chance in moves if state != target]
    paying = MDP.from_transitions(rows, 1, states=range(chain.n_states))
    chances = evaluate(paying, "uniform", exact=chain.exact).values.copy()
    chances[target] = 1
    return chances
