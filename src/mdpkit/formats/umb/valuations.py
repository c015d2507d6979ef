"""The values of a model's variables in each state, which UMB packs into bits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.umb.bundle import Bundle
from mdpkit.kernels.table import Array

FOLDER = "valuations/states"
STORMS_OWN = "_OutOfBoundsBit"  # no variable of the model
DEFAULT_BITS = {"bool": 1, "rational": 128}  # other types have 64


def read_valuations(bundle: Bundle, index: Mapping[str, Any], n_states: int) -> dict[str, list[Any]]:
    """Each variable's value in each state."""
    described = index.get("valuations", {}).get("states")
    if not described or len(described["classes"]) != 1 or f"{FOLDER}/valuations.bin" not in bundle:
        raise ModelError("The file does not give all states the same variables, so leave out `valuations`.")
    fields = described["classes"][0]["variables"]
    sizes = [field.get("padding") or _size(field["type"]) + field.get("is-optional", False) for field in fields]
    packed = bundle.array(f"{FOLDER}/valuations.bin", "u1", n_states * (sum(sizes) // 8)).reshape(n_states, -1)
    columns, first = {}, 0
    for field, size in zip(fields, sizes, strict=True):
        if "name" in field and field["name"] != STORMS_OWN:
            bits = np.unpackbits(packed[:, first // 8 : (first + size + 7) // 8], axis=1, bitorder="little")
            bits, optional = bits[:, first % 8 : first % 8 + size], field.get("is-optional", False)
            values = _decoded(bits[:, optional:], field)
            if field["type"]["type"] == "string":
                values = np.array(bundle.strings(FOLDER, described["#strings"]), object)[values]
            columns[field["name"]] = (np.where(bits[:, 0], values, np.array(None)) if optional else values).tolist()
        first += size
    return columns


def _size(kind: Mapping[str, Any]) -> int:
    return int(kind.get("size", DEFAULT_BITS.get(kind["type"], 64)))


def _decoded(bits: Array, field: Mapping[str, Any]) -> Array:
    kind, size = field["type"]["type"], bits.shape[1]
    if kind not in ("bool", "int", "uint", "double", "string") or size > 64:
        raise ModelError(f"The variable {field['name']!r} is a {kind} of {size} bits, so leave out `valuations`.")
    bits = np.pad(bits, ((0, 0), (0, 64 - size)), "edge" if kind == "int" else "constant")
    words = np.packbits(bits, axis=1, bitorder="little").view("<f8" if kind == "double" else "<i8").ravel()
    return np.asarray(words != 0 if kind == "bool" else words + field.get("offset", 0))
