"""Writes a UMB file that Storm and PRISM read. What only mdpkit needs goes in the places that UMB leaves to a tool."""

import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mdpkit.formats.numerals import format_number
from mdpkit.formats.stored_labels import stored
from mdpkit.formats.umb.bundle import VERSION, write_bundle
from mdpkit.kernels.table import Array, boundaries
from mdpkit.models.checks import Numbers
from mdpkit.models.mdp import MDP

OWN_VERSION = 1  # of the parameters under "file-data"
# The reward of each branch. Other tools use the expectations under "rewards", and some refuse any further annotations.
OUTCOMES = "mdpkit/{}/branch-to-reward.bin"
DOUBLE, BOOL = {"type": "double", "size": 64}, {"type": "bool", "size": 1}


def write_umb(mdp: MDP, path: Path) -> None:
    table, ends = mdp.table, np.flatnonzero(mdp.table.terminal)
    # Storm wants a choice in every state, so a terminal one gets a free loop. It also wants a row's targets in order.
    loop_rows = table.offsets[ends].astype(np.intp)
    loop_entries = table.starts[loop_rows].astype(np.intp)
    lengths = np.insert(np.diff(table.starts), loop_rows, 1)
    targets = np.insert(table.successors, loop_entries, ends)
    order = np.argsort(np.repeat(np.arange(len(lengths), dtype=np.uint64) << 32, lengths) | targets, kind="stable")
    names = [str(action).encode() for action in mdp.action_labels] + ([b""] if len(ends) else [])
    initial = mdp.start_weights() > 0
    arrays = {
        "state-to-choices.bin": boundaries(np.maximum(np.diff(table.offsets), 1)).astype("<u8"),
        "state-is-initial.bin": initial,
        "choice-to-branches.bin": boundaries(lengths).astype("<u8"),
        "branch-to-target.bin": targets[order].astype("<u8"),
        "branch-to-probability.bin": np.insert(table.probabilities, loop_entries, 1)[order].astype("<f8"),
        "actions/choices/values.bin": np.insert(mdp.action_codes(), loop_rows, len(names) - 1).astype("<u4"),
        "actions/choices/string-mapping.bin": np.cumsum([0, *map(len, names)]).astype("<u8"),
        "actions/choices/strings.bin": np.frombuffer(b"".join(names), "u1"),
    }
    annotations: dict[str, dict[str, Any]] = {}

    def annotate(group: str, key: str, name: str, entity: str, values: Array) -> None:
        kind = BOOL if values.dtype == bool else DOUBLE
        annotations.setdefault(group, {})[key] = {"alias": name, "applies-to": [entity], "type": kind}
        arrays[f"annotations/{group}/{key}/{entity}/values.bin"] = values

    terminal = _unused("terminal", mdp.labels) if len(ends) else None
    labels = {**mdp.labels, **({terminal: table.terminal} if terminal else {})}
    for key, (name, marks) in zip(_identifiers(labels), labels.items(), strict=True):
        annotate("aps", key, name, "states", marks)
    plain = None if mdp.measures else mdp.amount_name
    for key, (name, (paid, payoffs)) in zip(_identifiers(found := _rewards(mdp, plain)), found.items(), strict=True):
        annotate("rewards", key, name, "choices", np.insert(paid.rewards, loop_rows, 0).astype("<f8"))
        if payoffs is not None and (payoffs != np.repeat(paid.rewards, np.diff(table.starts))).any():
            arrays[OUTCOMES.format(key)] = np.insert(payoffs, loop_entries, 0)[order].astype("<f8")

    system = {
        "time": "discrete",
        "#players": 1,
        "#states": table.n_states,
        "#initial-states": int(initial.sum()),
        "#choices": len(lengths),
        "#choice-actions": len(names),
        "#branches": len(targets),
        "#branch-actions": 0,
        "#observations": 0,
        "branch-probability-type": DOUBLE,
    }
    about = {"tool": "mdpkit", "parameters": _own_parameters(mdp) | {"terminal": terminal, "plain": plain}}
    index = {"format-version": VERSION, "format-revision": 0, "file-data": about, "transition-system": system}
    write_bundle(path, index | {"annotations": annotations}, arrays)


def _rewards(mdp: MDP, plain: str | None) -> dict[str, Numbers]:
    if plain:
        return {plain: mdp.numbers().negated() if mdp.minimize else mdp.numbers()}
    return {name: checked.numbers for name, checked in mdp.measures.items()}


def _own_parameters(mdp: MDP) -> dict[str, Any]:
    numbered = mdp.states.items == range(len(mdp.states))
    weights = mdp.objective.weights if mdp.objective else {}
    return {
        "version": OWN_VERSION,
        "discount": None if mdp.discount is None else format_number(mdp.discount),
        "minimize": mdp.minimize,
        "objective": {name: format_number(weight) for name, weight in weights.items()},
        "time-limit": mdp.time_limit,
        "start": [[mdp.states.index(state), format_number(weight)] for state, weight in (mdp.start or {}).items()],
        "axes": mdp.axes,
        "actions": [stored(action) for action in mdp.action_labels],
        "states": None if numbered else [stored(state) for state in mdp.states],
    }


def _identifiers(names: Iterable[str]) -> list[str]:
    """Names for folders, in the few characters that UMB allows there."""
    keys: dict[str, None] = {}
    for name in names:
        keys[_unused(re.sub("[^0-9a-z_-]", "_", name.lower())[:40], keys)] = None
    return list(keys)


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name
