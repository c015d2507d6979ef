"""Guards against a mistyped target, which would silently be a terminal state."""

from collections.abc import Collection, Iterable

from mdpkit.models.labels import Label


def find_misspelt(undeclared: Collection[Label], states: Iterable[Label]) -> tuple[str, str] | None:
    """An undeclared terminal state that differs from another state only by letter case, and that other state."""
    suspects = {state.casefold(): state for state in undeclared if isinstance(state, str)}
    for state in states if suspects else ():
        if isinstance(state, str) and suspects.get(state.casefold(), state) != state:
            return suspects[state.casefold()], state
    return None
