"""Reads a UMB file: its rewards become measures, and its atomic propositions labels."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.archive import refusing_damage
from mdpkit.formats.files import FilePath, check_version
from mdpkit.formats.numerals import parse_number
from mdpkit.formats.stored_labels import restored
from mdpkit.formats.umb.bundle import VERSION, Bundle
from mdpkit.formats.umb.valuations import read_valuations
from mdpkit.formats.umb.writer import OUTCOMES, OWN_VERSION
from mdpkit.kernels.table import INDEX, Array, Table, frozen
from mdpkit.models.builders.packing import Parts, by_name
from mdpkit.models.checks import MAX_ENTRIES, Numbers
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP
from mdpkit.models.measures import Objective
from mdpkit.models.state_sets import ending_in
from mdpkit.rational import fractions

ACTIONS = "actions/choices"


def read_umb(path: FilePath, valuations: bool = False) -> MDP:
    """States keep their numbers. With `valuations`, a state is instead the tuple of its variables' values."""
    bundle = Bundle(path)
    with refusing_damage():
        index = bundle.index()
        check_version(index["format-version"] or VERSION, VERSION)  # the library UMBI writes version 1 as 0
        system, annotations = index["transition-system"], index.get("annotations", {})
        _refuse_other_kinds(system)
        table = _moves(bundle, system)
        labels = {
            name: frozen(bundle.booleans(f"annotations/aps/{key}/states/values.bin", table.n_states))
            for name, (key, _) in _named(annotations.get("aps", {})).items()
        }
        numbers, names = _paying(bundle, table, annotations), _action_names(bundle, system)
        codes = bundle.positions(f"{ACTIONS}/values.bin", "<u4", len(table.rewards), len(names))
        if index.get("file-data", {}).get("tool") == "mdpkit" and not valuations:
            return _as_saved(index["file-data"]["parameters"], numbers, codes, labels)
        variables = read_valuations(bundle, index, table.n_states) if valuations else {}
        states = Labels.of(zip(*variables.values(), strict=True) if variables else range(table.n_states))
        initial = np.flatnonzero(bundle.booleans("state-is-initial.bin", table.n_states)).tolist()
        parts = Parts(states, *_distinct_actions(table, codes, names), numbers, labels=labels)
    anywhere = len(initial) == len(states) and not table.terminal.any()
    start = None if anywhere or not initial else {states[state]: 1 / len(initial) for state in initial}
    return MDP(parts, 1, start).with_axes(*variables)


def _refuse_other_kinds(system: Mapping[str, Any]) -> None:
    others = {
        "runs in continuous time": system["time"] != "discrete",
        f"is a game of {system['#players']} players": system["#players"] > 1,
        "is only partly observable": system.get("#observations", 0) > 0,
    }
    for description, holds in others.items():
        if holds:
            raise ModelError(f"The model {description}. mdpkit reads MDPs and Markov chains in discrete time.")


def _moves(bundle: Bundle, system: Mapping[str, Any]) -> Table:
    n_states, n_rows, n_entries = counts = [system[name] for name in ("#states", "#choices", "#branches")]
    if not all(type(count) is int and 0 <= count <= MAX_ENTRIES for count in counts):
        raise ModelError(f"The numbers of states, choices and branches must be whole, and at most {MAX_ENTRIES:,}.")
    kind = system.get("branch-probability-type")
    for name in ["branch-to-target.bin", *(["branch-to-probability.bin"] if kind else [])]:
        if n_entries and name not in bundle:
            raise ModelError(f"The file is damaged: it has no {name}.")
    # In this order, each count has been held to the size of a file before anything of that length is made.
    successors = bundle.positions("branch-to-target.bin", "<u8", n_entries, n_states)
    chances = bundle.numbers("branch-to-probability.bin", kind, n_entries) if kind else np.ones(n_entries)
    starts = bundle.runs("choice-to-branches.bin", n_rows, n_entries)
    return Table.of(
        bundle.runs("state-to-choices.bin", n_states, n_rows), starts, successors, chances, np.zeros(n_rows)
    )


def _named(group: Mapping[str, Any]) -> dict[str, tuple[str, Any]]:
    """The folder and the description of each annotation, by the name that users know."""
    named = {str(each.get("alias") or key): (key, each) for key, each in group.items()}
    if len(named) < len(group):
        raise ModelError("The file is damaged: two labels, or two rewards, have the same name.")
    return named


def _paying(bundle: Bundle, table: Table, annotations: Mapping[str, Any]) -> Numbers:
    """A state's reward is paid for leaving it, so it adds to those of its choices and their branches."""
    lengths = {"states": table.n_states, "choices": len(table.rewards), "branches": len(table.successors)}
    rewards, payoffs = {}, {}
    for name, (key, described) in _named(annotations.get("rewards", {})).items():
        files = {entity: f"annotations/rewards/{key}/{entity}/values.bin" for entity in described["applies-to"]}
        if (own := OUTCOMES.format(key)) in bundle:
            files = {"branches": own}
        paid = {entity: bundle.numbers(file, described["type"], lengths[entity]) for entity, file in files.items()}
        of_states = np.repeat(paid["states"], np.diff(table.offsets)) if "states" in paid else None
        rewards[name] = _added(table.rewards, of_states, paid.get("choices"))
        if "branches" in paid:
            payoffs[name] = paid["branches"]
    if not rewards:
        return Numbers(table)
    if not payoffs:
        return Numbers(table.paying(by_name(rewards)))
    payoffs = {name: _added(np.repeat(rewards[name], np.diff(table.starts)), payoffs.get(name)) for name in rewards}
    return Numbers(table.paying(by_name(rewards)), frozen(by_name(payoffs)))


def _added(*arrays: Array | None) -> Array:
    terms = [array for array in arrays if array is not None]
    exact = any(term.dtype.hasobject for term in terms)
    with np.errstate(over="ignore", invalid="ignore"):  # the model's checks name such a reward
        return np.asarray(reduce(np.add, map(fractions, terms) if exact else terms))


def _action_names(bundle: Bundle, system: Mapping[str, Any]) -> range | list[str]:
    if not (count := system.get("#choice-actions", 0)):
        return [""]
    return bundle.strings(ACTIONS, count) if f"{ACTIONS}/string-mapping.bin" in bundle else range(count)


def _distinct_actions(table: Table, codes: Array, names: range | list[str]) -> tuple[Labels, Array | None]:
    """A choice with no name is called by its position in its state. A state's second "send" is "send #2"."""
    if names == [""] or not len(codes):
        return Labels(range(int(np.diff(table.offsets).max(initial=0))), "action"), None
    if isinstance(names, list):
        first_codes: dict[str, int] = {}
        codes = np.array([first_codes.setdefault(name, code) for code, name in enumerate(names)])[codes]
    owners, rows, width = table.owners().astype(np.int64), np.arange(len(codes)), len(names)
    order = np.argsort(keys := owners * width + codes, kind="stable")
    repeats = np.empty_like(rows)
    repeats[order] = rows - np.maximum.accumulate(np.where(np.diff(keys[order], prepend=-1), rows, 0))
    if isinstance(names, list) and "" in names:
        repeats = np.where(codes == names.index(""), rows - table.offsets[owners], repeats)
    distinct, codes = np.unique(repeats * width + codes, return_inverse=True)
    labels = [_action(names[key % width], key // width) for key in distinct.tolist()]
    return Labels.of(labels, "action"), frozen(codes.astype(INDEX))


def _action(name: str | int, repeat: int) -> Label:
    if name == "":
        return repeat
    return f"{name} #{repeat + 1}" if repeat else name


def _as_saved(own: Mapping[str, Any], numbers: Numbers, codes: Array, labels: dict[str, Array]) -> MDP:
    """A file that mdpkit wrote also holds what UMB has no place for."""
    check_version(own["version"], OWN_VERSION)
    table, payoffs = numbers
    if name := own["plain"]:
        table, payoffs = table.paying(table.rewards[name]), None if payoffs is None else frozen(payoffs[name])
    states = Labels.of(range(table.n_states) if own["states"] is None else map(restored, own["states"]))
    actions = Labels.of(map(restored, own["actions"]), "action")
    parts = Parts(states, actions, frozen(codes), Numbers(table, payoffs), labels=labels)
    if own["terminal"]:  # these states were given a loop, since Storm wants a choice in each
        parts = ending_in(parts, labels.pop(own["terminal"]))
    if len(states) != table.n_states or np.any(np.asarray(parts.action_codes) >= len(actions)):
        raise ModelError("The file is damaged: its names do not match its states and actions.")
    weights = {name: parse_number(weight) for name, weight in own["objective"].items()}
    return MDP(
        parts,
        own["discount"] and parse_number(own["discount"]),
        {states[state]: parse_number(weight) for state, weight in own["start"]} or None,
        Objective(weights, own["minimize"]) if weights else own["plain"] == "cost",
        time_limit=own["time-limit"] and int(own["time-limit"]),
    ).with_axes(*own["axes"])
