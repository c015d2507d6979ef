"""The hook through which objects of any layer show themselves in Jupyter."""

from collections.abc import Callable
from typing import Any

to_html: Callable[[Any], str | None]  # the top-level package fills this, so that imports still point down


class Displayable:
    """Shows itself in a notebook."""

    def _repr_html_(self) -> str | None:
        return to_html(self)  # noqa: F821
