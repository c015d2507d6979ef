"""What a teacher requires of every variant: conditions, short decimals and no ties."""

from collections.abc import Callable, Mapping
from typing import Any

from mdpkit.algebra.given import listed
from mdpkit.decisions import Decision
from mdpkit.errors import ModelError, check_choice, check_count
from mdpkit.formats.documents import check_keys
from mdpkit.formats.files import naming
from mdpkit.worked.document import Document
from mdpkit.worked.exercise import Exercise, Question
from mdpkit.worked.expressions import holds
from mdpkit.worked.facts import given_facts
from mdpkit.worked.model import Model
from mdpkit.worked.topics import Problem, facts_of
from mdpkit.worked.topics.model import optimal_rows

MOST_DECIMALS = 12


class Requirements:
    """The table [vary.require]. `questions` are the numbers of the exercise's questions."""

    def __init__(self, table: Any, questions: list[str]) -> None:
        table = table if isinstance(table, Mapping) else {"conditions": table}
        check_keys(table, ("conditions", "decimals", "no_ties"), where="[vary.require]")
        with naming("[vary.require]"):
            self.conditions = listed(table["conditions"], "conditions") if table.get("conditions") else []
            decimals = table.get("decimals", {})
            self.decimals = (
                _by_number(decimals) if isinstance(decimals, Mapping) else dict.fromkeys(questions, decimals)
            )
            for places in self.decimals.values():
                if check_count("decimals", places) > MOST_DECIMALS:
                    raise ModelError(f"decimals must be at most {MOST_DECIMALS}, not {places}.")
            ties = table.get("no_ties", False)
            self.unique_optimum = ties is True
            self.untied = [] if isinstance(ties, bool) else [str(number) for number in listed(ties, "no_ties")]
            for number in [*self.decimals, *self.untied]:
                check_choice("question", number, questions)

    def unmet(self, exercise: Exercise, key: Callable[[], Document]) -> tuple[str, str] | None:
        """The first requirement that a variant fails, and where. The key is made last, since it costs the most."""
        if self.conditions or self.unique_optimum:
            problem = exercise.build(Question())
            for condition in self.conditions:
                if not holds(condition, given_facts(exercise.given) | facts_of(problem)):
                    return f"the condition {condition!r}", ""
            if self.unique_optimum and (place := _tie(problem)):
                return "no_ties", place
        for question, item, _ in key().answers if self.decimals or self.untied else ():
            place = f"{item.name} of question {question}" if question else item.name
            if item.choices and question in self.untied and len(item.answer) > 1:
                return "no_ties", place
            if not item.choices and question in self.decimals and not _is_short(item.answer, self.decimals[question]):
                return f"decimals = {self.decimals[question]}", place
        return None


def _by_number(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads the bare key 3.2 as a table inside a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _by_number(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def _tie(problem: Problem) -> str:
    """Where the optimal choice is not unique, if anywhere."""
    if isinstance(problem, Decision):
        return "the best action" if len(problem.best_actions()) > 1 else ""
    if not isinstance(problem, Model):
        raise ModelError('no_ties = true needs a model or a decision. List the questions instead: no_ties = ["1"].')
    for state, label in enumerate(problem.mdp.states):
        if len(optimal_rows(problem, state)) > 1:
            return f"the optimal action in {label!r}"
    return ""


def _is_short(value: Any, places: int) -> bool:
    slack = 1e-12 * abs(value) if isinstance(value, float) else 0
    return bool(value == round(value, places) or abs(value - round(value, places)) <= slack)
