"""Reads a policy from a spreadsheet, such as the CSV that `mdpkit solve` writes."""

from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, naming
from mdpkit.formats.sheet_numbers import numbers
from mdpkit.formats.sheets import Wanted, tidy_text
from mdpkit.formats.spreadsheet import read_sheet
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Label, Labels
from mdpkit.models.mdp import MDP

CHOICES = Wanted(("state", "action"), ("probability",))


def read_policy(path: FilePath, mdp: MDP, encoding: str = "utf-8") -> dict[Label, Any]:
    """{state: action} from the columns state and action; with a column probability, {state: {action: p}}."""
    with naming(path):
        sheet = read_sheet(path, CHOICES, encoding)
        chosen = sheet.column("action").filled()
        if (gaps := chosen & ~sheet.column("state").filled()).any():
            raise ModelError(f"Row {sheet.rows[gaps.argmax()]}: the state is missing.")
        rows = sheet.rows[chosen]
        states, actions = (
            _meant(labels, sheet.column(name).cells, sheet.column(name).codes[chosen], rows)
            for name, labels in (("state", mdp.states), ("action", mdp.action_labels))
        )
        policy: dict[Label, Any] = {}
        if "probability" in sheet.columns:
            weights = numbers(sheet, "probability")[chosen].tolist()
            for row, state, action, weight in zip(rows.tolist(), states, actions, weights, strict=True):
                if weight != weight:
                    raise ModelError(f"Row {row}: the probability is missing.")
                choices = policy.setdefault(state, {})
                choices[action] = choices.get(action, 0) + weight
            return policy
        for row, state, action in zip(rows.tolist(), states, actions, strict=True):
            if policy.setdefault(state, action) != action:
                raise ModelError(
                    f"Row {row}: state {state!r} has a second action. To mix them, add a column probability."
                )
        return policy


def _meant(labels: Labels, cells: list[str], codes: Array, rows: Array) -> list[Label]:
    """The label that each row's text stands for."""
    by_text = {tidy_text(str(label)): label for label in labels}
    if len(by_text) < len(labels):
        raise ModelError(f"Two of the model's {labels.kind}s read the same as text, so a file cannot tell them apart.")
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        if cells[code] not in by_text:
            try:
                by_text[cells[code]] = labels.typed(cells[code])
            except ModelError as error:
                raise ModelError(f"Row {rows[(codes == code).argmax()]}: {error}") from None
    return [by_text[cells[code]] for code in codes.tolist()]
