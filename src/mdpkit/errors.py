"""The errors that mdpkit raises, and the wording that they share."""

from collections.abc import Iterable, Sequence
from typing import Any


class ModelError(ValueError):
    """A model, a file or an argument is invalid, or the question asked of it has no answer."""


class ConvergenceError(RuntimeError):
    """A solve could not guarantee its tolerance."""


class RoundingError(ConvergenceError):
    """Floats cannot settle the question; fractions could."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """The sentence " Did you mean ...?" for the closest of the known names, or nothing if none is close."""
    from difflib import get_close_matches

    spellings = {str(candidate).casefold(): candidate for candidate in known}
    close = get_close_matches(str(name).casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def check_choice(kind: str, name: object, known: Sequence[str]) -> None:
    """Refuse a name that is not among the known ones."""
    if name not in known:
        raise ModelError(f"Unknown {kind} {name!r}.{suggestion(name, known)} Choose from: {', '.join(known)}.")


def check_count(name: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """Refuse anything but a whole number from `least` up to `most`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise ModelError(f"{name} must be a whole number from {least} up, not {value!r}.")
    if most is not None and value > most:
        raise ModelError(f"{name} may be at most {most:,}, not {value:,}.")
    return int(value)
