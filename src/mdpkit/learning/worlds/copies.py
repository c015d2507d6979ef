"""Copies of an environment as it is now, for runs that must not disturb each other."""

import pickle
from io import BytesIO
from typing import Any

import cloudpickle

from mdpkit.errors import ModelError


def parcel(thing: Any) -> bytes:
    """Bytes from which `pickle.loads` makes a true copy. They may hold a lambda, or a class from a notebook."""
    file = BytesIO()
    try:
        _Pickler(file).dump(thing)
        pickle.loads(file.getvalue())
    except Exception as error:  # an environment may hold anything, such as an open file or a physics engine
        raise ModelError(f"The environment cannot be copied ({error}). Pass a function that makes it.") from None
    return file.getvalue()


def copied(env: Any) -> Any:
    """A copy in which to play while training is paused."""
    try:
        return pickle.loads(parcel(env))
    except ModelError:
        raise ModelError(
            "Training is paused in this environment, which cannot be copied. Give mk.rollout another one."
        ) from None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps every attribute of an environment.

    An environment's own pickling may not: `EzPickle` calls the constructor again, which undoes every later change.
    """

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if (hasattr(kind, "step") and hasattr(kind, "reset")) or "_ezpickle_args" in getattr(thing, "__dict__", ()):
            return _blank, (kind,), object.__getstate__(thing), None, None, _set_attributes
        return super().reducer_override(thing)


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _set_attributes(thing: Any, state: Any) -> None:
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(thing).update(attributes)
    for name, value in slots.items():
        object.__setattr__(thing, name, value)
