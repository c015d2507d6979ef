"""Everything that a document can show. A topic is a function of its subject and its options, which yields blocks."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from mdpkit.algebra.given import listed
from mdpkit.decisions import Decision
from mdpkit.descent import Descent, Quadratic
from mdpkit.errors import ModelError, check_choice
from mdpkit.worked.episodes import Replay
from mdpkit.worked.facts import Facts, Working
from mdpkit.worked.model import Model
from mdpkit.worked.topics import (
    approximation,
    bandits,
    decision,
    descent,
    estimation,
    learning,
    limits,
    model,
    policies,
    prediction,
    returns,
    sensitivity,
    statement,
    stopping,
    updates,
    values,
)
from mdpkit.worked.topics.bandits import Bandit
from mdpkit.worked.topics.returns import Plans

Problem: TypeAlias = Model | Decision | Descent | None
_MADE = (Replay, Plans, Bandit)  # subjects that are made from the options and any model


class Topic(NamedTuple):
    subject: type  # a kind of problem, or one that is made
    work: Callable[..., Working]

    @property
    def options(self) -> list[str]:
        return _options(self.work) + (_options(self.subject) if self.subject in _MADE else [])


TOPICS = {
    "model": Topic(Model, statement.description),
    "outline": Topic(Model, statement.outline),
    "transitions": Topic(Model, model.transitions),
    "equations": Topic(Model, model.equations),
    "value-iteration": Topic(Model, values.value_iteration),
    "backup": Topic(Model, values.backup),
    "optimum": Topic(Model, values.optimum),
    "stopping": Topic(Model, stopping.stopping),
    "policy-iteration": Topic(Model, policies.policy_iteration),
    "evaluation": Topic(Model, policies.evaluation),
    "reaching": Topic(Model, policies.reaching),
    "sensitivity": Topic(Model, sensitivity.sensitivity),
    "limits": Topic(Model, limits.limits),
    "episodes": Topic(Replay, learning.episodes),
    "updates": Topic(Replay, updates.updates),
    "learned": Topic(Replay, learning.learned),
    "exploration": Topic(Replay, learning.exploration),
    "direct-evaluation": Topic(Replay, prediction.direct_evaluation),
    "td": Topic(Replay, prediction.td),
    "batch-td": Topic(Replay, prediction.batch_td),
    "estimated-model": Topic(Replay, estimation.estimated_model),
    "estimated-optimum": Topic(Replay, estimation.estimated_optimum),
    "approximate-q-learning": Topic(Replay, approximation.approximate_q_learning),
    "bandit": Topic(Bandit, bandits.bandit),
    "plans": Topic(Plans, returns.plans),
    "returns": Topic(Plans, returns.returns),
    "break-even": Topic(Plans, returns.break_even),
    "bound": Topic(Plans, returns.bound),
    "payoffs": Topic(Decision, decision.payoffs),
    "expected-utility": Topic(Decision, decision.expected_utility),
    "thresholds": Topic(Decision, decision.thresholds),
    "forecast": Topic(Decision, decision.forecast),
    "information": Topic(Decision, decision.information),
    "objective": Topic(Descent, descent.objective),
    "gradient": Topic(Descent, descent.gradient),
    "steps": Topic(Descent, descent.steps),
    "stability": Topic(Descent, descent.stability),
}
RULES = (  # each stands for the whole replay of that rule
    *("q-learning", "double-q-learning", "dyna-q", "monte-carlo"),
    *("sarsa", "expected-sarsa", "n-step-sarsa", "sarsa-lambda"),
)

_KINDS = {Model: "a Markov decision process", Decision: "a one-shot decision", Descent: "a gradient descent"}
# What an option asks for, where nothing else says what to show.
_IMPLIED = {
    "values": ["backup"],
    "pairs": ["transitions", "equations"],
    "tolerance": ["stopping"],
    "stop": ["stopping"],
    "rounds": ["policy-iteration"],
    "features": ["approximate-q-learning"],
    "passes": ["batch-td"],
    "pulls": ["bandit"],
    "target": ["reaching"],
    "parameter": ["sensitivity"],
    "at_most": ["limits"],
    "at_least": ["limits"],
}


def _options(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


def options_of(names: Iterable[str] = TOPICS) -> list[str]:
    return list(dict.fromkeys(option for name in names for option in TOPICS[name].options))


def expanded(names: Iterable[str], options: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each topic that some names stand for, with the options that its name settles."""
    for name in names:
        if name in RULES:
            yield from ((part, {"algorithm": name}) for part in _replay(options))
        else:
            yield name, {}


def checked(show: Any) -> list[str]:
    """A topic's name, or a list of them."""
    names = [] if show in (None, []) else listed(show, "show")
    for name in names:
        check_choice("topic", name, [*TOPICS, *RULES])
    return names


def _replay(options: Mapping[str, Any]) -> list[str]:
    return ["updates", "learned", "exploration"] if "epsilon" in options else ["updates", "learned"]


def stated_by(problem: Problem, options: Mapping[str, Any]) -> list[str]:
    """The topics that state a problem."""
    own = [name for name in ("model", "payoffs", "objective") if isinstance(problem, TOPICS[name].subject)]
    return own + [name for name in ("episodes", "plans") if name in options]


def usual(problem: Problem, options: Mapping[str, Any]) -> list[str]:
    """What is shown where nothing is asked for by name."""
    if isinstance(problem, Decision):
        applies = {"thresholds": len(problem.outcomes) > 1, "forecast": bool(problem.forecast)}
        return ["expected-utility", *(name for name in applies if applies[name]), "information"]
    if isinstance(problem, Descent):
        return ["gradient", "steps", "stability"] if isinstance(problem.objective, Quadratic) else ["steps"]
    names = [name for option, implied in _IMPLIED.items() if option in options for name in implied]
    if "episodes" in options and not options.keys() & {"features", "passes"}:
        names += _replay(options)
    if isinstance(plans := options.get("plans"), Mapping):
        names += ["returns", "break-even", "bound"] if len(plans) > 1 else ["returns", "bound"]
    if "policy" in options and "target" not in options:
        names.append("evaluation" if _is_random(options["policy"]) else "policy-iteration")
    if problem and (not names or ("sweeps" in options and "evaluation" not in names)):
        names = ["value-iteration", *names, "optimum"]
    return list(dict.fromkeys(names))


def _is_random(policy: Any) -> bool:
    if isinstance(policy, Mapping | list):
        return any(isinstance(choice, Mapping) for choice in (policy if isinstance(policy, list) else policy.values()))
    return isinstance(policy, str) and policy == "uniform"


def facts_of(problem: Problem) -> Facts:
    if isinstance(problem, Model):
        return model.facts(problem)
    if isinstance(problem, Decision):
        return decision.facts(problem)
    return descent.facts(problem) if problem else {}


def work(name: str, problem: Problem, options: Mapping[str, Any]) -> Working:
    """Work one topic, with those of the options that it takes."""
    topic = TOPICS[name]
    made = topic.subject in _MADE
    if not isinstance(problem, Model | None if made else topic.subject):
        raise ModelError(
            f"The topic {name!r} belongs to {_KINDS.get(topic.subject, _KINDS[Model])}, which this is not."
        )
    subject = _call(name, topic.subject, problem, options) if made else problem
    yield from _call(name, topic.work, subject, options)


def _call(name: str, function: Callable[..., Any], subject: object, options: Mapping[str, Any]) -> Any:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in options:
            raise ModelError(f"The topic {name!r} needs `{parameter.name}`.")
    return function(subject, **{each.name: options[each.name] for each in parameters if each.name in options})
