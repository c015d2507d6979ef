"""How models, solutions and agents show themselves in Jupyter."""

import re
import struct
from base64 import b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from html import escape
from itertools import islice
from typing import Any

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.formats.numerals import format_number
from mdpkit.learning.agent import Agent
from mdpkit.learning.comparison import Comparison
from mdpkit.learning.settings import describe
from mdpkit.models.mdp import MDP
from mdpkit.planning.limits.frontier import Frontier
from mdpkit.planning.results.solution import Solution
from mdpkit.render import frontiers
from mdpkit.render.facts import facts_of
from mdpkit.render.figures import picture
from mdpkit.render.results import columns_of
from mdpkit.render.terminal import choice_text, few, measure_lines, number_text, summary_lines, title_of, usual_places

MOST_ROWS = 30
MOST_DRAWN = 20_000_000  # transitions: showing a thing should never be a long job
MOST_ASSESSED = 200_000
ZOOM = 0.6  # pictures have more pixels than the page, for sharp screens


def to_html(thing: Any) -> str:
    match thing:
        case MDP():
            parts = _model(thing)
        case Solution():
            parts = _solution(thing)
        case Agent():
            parts = _agent(thing)
        case Comparison():
            parts = _comparison(thing)
        case Frontier():
            listing = html_table(*frontiers.table_of(thing), numeric=range(4))
            parts = [_text(frontiers.title_of(thing), []), _figure(thing), listing]
        case _:
            from mdpkit.render.explanation import explain

            return explain(thing).fragment()
    return f'<div class="mdpkit">{"".join(parts)}</div>'


def _model(mdp: MDP) -> list[str]:
    if not mdp.is_stored:
        return [_text(repr(mdp).strip("<>"), [])]
    table, payoff = mdp.table, "cost" if mdp.minimize else "reward"
    facts = [
        f"{table.n_states:,} states, {len(table.rewards):,} state-action pairs, {len(table.successors):,} transitions",
        "Actions: " + few([str(action) for action in islice(mdp.action_labels, 12)], 12, len(mdp.action_labels)),
        "No discount is set" if mdp.discount is None else f"Discount: {format_number(mdp.discount)}",
    ]
    if mdp.clock:
        facts.append(f"It is a model of rates: each step below is a tick of a clock with rate {float(mdp.clock):g}")
    rows = [
        (state, action, successor, f"{chance:.6g}", f"{reward:.6g}")
        for state, action, successor, chance, reward in islice(mdp.transitions(), MOST_ROWS + 1)
    ]
    header = ("state", "action", "next state", "probability", payoff)
    listing = html_table(header, rows[:MOST_ROWS], numeric=(3, 4))
    caption = "Transitions" if len(rows) <= MOST_ROWS else f"The first {MOST_ROWS} transitions"
    return [_text(f"A model with {payoff}s", facts), _figure(mdp, mdp), _folded(caption, listing)]


def _solution(solution: Solution) -> list[str]:
    states, columns, places = solution.mdp.states, columns_of(solution), usual_places(solution)
    numbers = [name for name in columns if name != "action"]
    rows = [
        (state, *(number_text(columns[name].item(position), places) for name in numbers), _choice(solution, state))
        for position, state in enumerate(islice(states, MOST_ROWS))
    ]
    listing = html_table(
        ("state", *(name.replace("_", " ") for name in numbers), "action"), rows, numeric=range(1, len(numbers) + 1)
    )
    caption = "Values and actions" + (f" of the first {MOST_ROWS} states" if len(states) > MOST_ROWS else "")
    title = title_of(solution, None if solution.weights is None or solution.chooses_at_random else solution)
    facts = summary_lines(facts_of(solution), measure_lines(solution), places)
    return [_text(title, facts), _figure(solution, solution.mdp), _folded(caption, listing)]


def _choice(solution: Solution, state: Any) -> str:
    if solution.action(state) is None:
        return "none"
    if solution.weights is None:
        return few([str(action) for action in solution.best_actions(state)])
    return choice_text(solution, state)


def _agent(agent: Agent) -> list[str]:
    facts = [f"{agent.steps:,} steps, {agent.episodes:,} episodes, seed {agent.seed}", describe(agent.settings)]
    if agent.preset:
        facts.append(f"Features: the {agent.preset} preset")
    mdp = agent.model
    if mdp and mdp.table.size <= MOST_ASSESSED:
        with suppress(ModelError, ConvergenceError):
            if found := agent.assess():
                facts.append(f"Value of the greedy policy: {found.value:.6g} (optimum {found.optimum:.6g})")
    parts = [_text(f"An agent: {agent.algorithm} on {agent.name}", facts)]
    parts += [_figure(agent)] if agent.episodes else []
    return parts + ([_figure(agent, mdp, "grid")] if mdp and mdp.layout else [])


def _comparison(comparison: Comparison) -> list[str]:
    rows = [
        (name, f"{result.iqm:.5g}", "{:.5g} to {:.5g}".format(*result.interval)) for name, result in comparison.items()
    ]
    title = f"Scores over {len(comparison.seeds)} seeds, after {comparison.marks[-1]:,} {comparison.clock}"
    listing = html_table(("algorithm", "interquartile mean", "95% interval"), rows, numeric=(1, 2))
    return [_text(title, []), listing, _figure(comparison)]


def _figure(thing: Any, mdp: MDP | None = None, kind: str | None = None) -> str:
    if mdp and (not mdp.is_stored or mdp.table.size > MOST_DRAWN):
        return ""
    png = picture(thing, "png", kind)
    (width,) = struct.unpack_from(">I", png, 16)
    size = f'width="{round(ZOOM * width)}" style="max-width: 100%; vertical-align: top; margin: 0 1em 0.5em 0"'
    return f'<img src="data:image/png;base64,{b64encode(png).decode()}" alt="{escape(repr(thing))}" {size}>'


def _text(title: str, lines: Iterable[str]) -> str:
    return f'<p style="margin: 0.5em 0"><b>{_safe(title)}</b>{"".join(f"<br>{_safe(line)}" for line in lines)}</p>'


def html_table(header: Sequence[str], rows: Iterable[Sequence[Any]], numeric: Sequence[int]) -> str:
    def line(cells: Sequence[Any], tag: str) -> str:
        pairs = ((cell, "right" if column in numeric else "left") for column, cell in enumerate(cells))
        written = (f'<{tag} style="text-align: {side}">{_safe(cell)}</{tag}>' for cell, side in pairs)
        return f"<tr>{''.join(written)}</tr>"

    body = "".join(line(row, "td") for row in rows)
    return f'<table style="margin-left: 0"><thead>{line(header, "th")}</thead><tbody>{body}</tbody></table>'


def _folded(caption: str, content: str) -> str:
    return f'<details><summary style="cursor: pointer; display: list-item">{caption}</summary>{content}</details>'


def _safe(text: Any) -> str:
    """MathJax does not take a `$` or a backslash for the start of a formula if it stands in an element of its own."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", escape(str(text)))
