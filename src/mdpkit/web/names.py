"""What a model's states and actions are called in each language."""

from collections.abc import Mapping
from contextlib import suppress

from mdpkit.errors import ModelError
from mdpkit.models.grids.layout import MOVES
from mdpkit.models.labels import Label
from mdpkit.web.variants import Variant, is_grid
from mdpkit.words import templates, translate


def names(variant: Variant, lang: str) -> dict[Label, str]:
    """The labels that are mdpkit's own words, and those that an exercise translates. Any other stays as it is."""
    mdp, source = variant.mdp, variant.source
    found: dict[Label, str] = {}
    if source.content is None or is_grid(mdp):
        words = templates("workbench", lang) | templates("documents", lang)
        for action in mdp.action_labels:
            if word := words.get(f"move.{action}") or words.get(f"action.{action}"):
                found[action] = word
    if mdp.layout:  # Gymnasium's moves are numbers
        moves = {step: translate("documents", f"move.{move}", lang) for move, step in MOVES.items()}
        numbered = {action: step for action, step in mdp.layout.moves.items() if isinstance(action, int)}
        found |= {action: f"{action} ({moves[step]})" for action, step in numbered.items() if step in moves}
    given = source.exercise.get("names")
    for typed, texts in given.items() if isinstance(given, Mapping) else ():
        text = texts.get(lang) if isinstance(texts, Mapping) else texts
        for labels in (mdp.action_labels, mdp.states) if text else ():
            with suppress(ModelError):
                found[labels.typed(typed)] = str(text)
    return found
