"""Reads a model from the arrays in a Matlab file, as the MDP toolboxes name them."""

import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any, BinaryIO

import numpy as np

from mdpkit.errors import ModelError, check_choice
from mdpkit.formats.archive import refusing_damage
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.headings import Wanted, how_to_name
from mdpkit.models.mdp import MDP

MAX_BYTES = 2**31  # unpacked, which is also Matlab's own limit for a variable
PIECE = 2**14  # packed bytes, among which a variable's tag lies
HEADER, COMPRESSED = 128, 15  # of format 7: the length of the file's header, and the type of a packed variable

# The usual names of each variable, in lower case.
VARIABLES = {
    "probability": ("p", "t", "transition", "transitions"),
    "reward": ("r", "reward", "rewards"),
    "cost": ("c", "cost", "costs"),
    "discount_factor": ("discount", "gamma"),
}
_WANTED = Wanted(("probability",), ("discount_factor",), one_of=("reward", "cost"))


def read_matlab(path: FilePath, columns: Any = None, layout: str | None = None, terminal: Any = None) -> MDP:
    variables, named = _variables(path), _WANTED.naming(columns).named
    _, moves = _find(variables, named, "probability")
    kind, amounts = _find(variables, named, "reward", "cost")
    _, factor = _find(variables, named, "discount_factor", needed=False)
    if factor and (variables[factor].size != 1 or variables[factor].dtype.kind not in "fiu"):
        raise ModelError(f"The variable {factor} must be one number, to be the discount.")
    P, R = variables[moves], variables[amounts]
    if P.ndim == 2 and P.dtype != object:  # Matlab drops a last axis of length 1
        P = [P]
    elif layout is None and _is_ssa(P):
        layout = "ssa"
    if R.dtype.names:  # a struct, with a field for each measure
        R = {name: R[name].flat[0] for name in R.dtype.names}
    discount = variables[factor].item() if factor else None
    mdp = MDP.from_arrays(P, R, discount, layout=layout, minimize=kind == "cost", terminal=terminal)
    if unused := [name for name in variables if name not in (moves, amounts, factor)]:
        parts = mdp.as_given()._replace(notes=(f"Variables not used: {', '.join(unused)}",))
        return MDP(parts, discount, minimize=mdp.objective or kind == "cost")
    return mdp


def _variables(path: FilePath) -> dict[str, Any]:
    from scipy.io import matlab

    with open(path, "rb") as file, refusing_damage():
        try:
            if (version := matlab.matfile_version(file)[0]) == 2:
                raise ModelError("This file is in Matlab's format 7.3. Save it again with save(..., '-v7').")
            sizes = _unpacked_sizes(file) if version == 1 else [os.stat(path).st_size]
            if any(total > MAX_BYTES for total in accumulate(sizes)):
                raise ModelError(f"The file is over the limit of {MAX_BYTES >> 30} GiB unpacked. Use sparse matrices.")
            return {name: value for name, value in matlab.loadmat(file).items() if not name.startswith("__")}
        except matlab.MatReadError as error:
            raise ValueError(error) from None


def _unpacked_sizes(file: BinaryIO) -> Iterator[int]:
    """The size of each variable, as its tag gives it."""
    file.seek(HEADER - 2)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    while len(data := file.read(tag.size)) == tag.size:
        kind, size = tag.unpack(data)
        end = file.tell() + size
        if kind == COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(file.read(PIECE), tag.size))
        yield size
        file.seek(end)


def _find(variables: Mapping[str, Any], named: Mapping[str, str], *kinds: str, needed: bool = True) -> tuple[str, str]:
    """The kind and the name of the only variable that is one of these kinds."""
    for kind in kinds:
        if kind in named:
            check_choice("variable", named[kind], list(variables))
            return kind, named[kind]
    found = [(kind, name) for kind in kinds for name in variables if name.lower() in VARIABLES[kind]]
    if len(found) > 1:
        raise ModelError(
            f"Each of {' and '.join(name for _, name in found)} could be the {' or '.join(kinds)}. Which is meant?"
            f" Choose with {how_to_name(*found[0])}."
        )
    if needed and not found:
        raise ModelError(
            f"There is no variable {VARIABLES[kinds[0]][0].upper()}, only {', '.join(variables) or 'none'}."
            f" For another name, use {how_to_name(kinds[0], 'NAME')}."
        )
    return found[0] if found else ("", "")


def _is_ssa(P: Any) -> bool:
    """Whether the array is P(s, s', a), as Matlab's toolboxes have it. A file from Python may be in another layout."""
    if P.ndim != 3 or P.shape[0] != P.shape[1] or P.dtype.kind not in "fiub":
        return False
    return bool(P.shape[1] != P.shape[2] or not np.allclose(P.sum(axis=2), 1))
