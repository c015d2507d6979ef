"""The files inside a UMB file: an index in JSON, and flat little-endian arrays."""

import io
import json
import lzma
import tarfile
import zlib
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath
from mdpkit.kernels.table import INDEX, Array
from mdpkit.models.builders.packing import compact

VERSION = 1
MAX_BYTES = 8 << 30  # unpacked
MAX_INDEX_BYTES = 512 << 20
MAX_FILES = 10_000
MOST_FRACTIONS = 100_000  # distinct ones in an array; more are read as floats
MOST_PADDING = 1 << 24  # bytes after the last file


class Bundle:
    """A UMB file, unpacked in memory. Each array is held to the length that the index gives it."""

    def __init__(self, path: FilePath) -> None:
        self._files = _unpacked(path)
        if "index.json" not in self._files:
            raise ModelError("This is not a UMB file: it holds no index.json.")

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def index(self) -> Any:
        return json.loads(self._files["index.json"])

    def array(self, name: str, dtype: Any, length: int) -> Array:
        """A file that is absent holds zeros."""
        if name not in self._files:
            return np.zeros(length, dtype)
        if (size := len(self._files[name])) != (expected := length * np.dtype(dtype).itemsize):
            raise ModelError(f"The file is damaged: {name} has {size:,} bytes, where the index calls for {expected:,}.")
        return np.frombuffer(self._files[name], dtype)

    def positions(self, name: str, dtype: str, length: int, bound: int) -> Array:
        array = self.array(name, dtype, length)
        if length and array.max() >= bound:
            raise ModelError(f"The file is damaged: {name} holds {array.max()}, but counts only {bound:,}.")
        return array.astype(INDEX)

    def runs(self, name: str, count: int, total: int) -> Array:
        """Where each of `count` runs begins among `total` items. If the file is absent, each run is one item."""
        if name not in self._files and count != total:
            raise ModelError(f"The file is damaged: it has no {name}.")
        if name not in self._files:
            return np.arange(count + 1, dtype=INDEX)
        bounds = self.array(name, "<u8", count + 1)
        if bounds[0] != 0 or bounds[-1] != total or (bounds[1:] < bounds[:-1]).any():
            raise ModelError(f"The file is damaged: {name} does not rise from 0 to {total:,}.")
        return bounds.astype(INDEX)

    def booleans(self, name: str, length: int) -> Array:
        return np.unpackbits(self.array(name, "u1", -(-length // 64) * 8), count=length, bitorder="little").view(bool)

    def numbers(self, name: str, kind: Mapping[str, Any], length: int) -> Array:
        """Floats, or fractions where floats cannot stand for them."""
        if kind["type"] not in ("double", "rational"):
            raise ModelError(f"The numbers in {name} are of type {kind['type']!r}. mdpkit reads double and rational.")
        if kind["type"] == "double" or name not in self._files:
            return self.array(name, "<f8", length)
        half = kind.get("size", 128) // 16
        distinct, codes = np.unique(self.array(name, f"V{2 * half}", length), return_inverse=True)
        tops = [int.from_bytes(raw[:half], "little", signed=True) for raw in distinct.tolist()]
        bottoms = [int.from_bytes(raw[half:], "little") for raw in distinct.tolist()]
        if 0 in bottoms:
            raise ModelError(f"The file is damaged: a fraction in {name} has the denominator 0.")
        pairs = zip(tops, bottoms, strict=True)
        if len(tops) > MOST_FRACTIONS:
            return np.array([top / bottom for top, bottom in pairs])[codes]
        return np.array([compact(Fraction(*pair)) for pair in pairs])[codes]

    def strings(self, folder: str, count: int) -> list[str]:
        text = self._files[f"{folder}/strings.bin"]
        bounds = self.runs(f"{folder}/string-mapping.bin", count, len(text)).tolist()
        return [text[first:last].decode() for first, last in pairwise(bounds)]


def _unpacked(path: FilePath) -> dict[str, bytes]:
    with open(path, "rb") as file:
        try:
            with tarfile.open(fileobj=file) as archive:
                return _members(archive)
        except ModelError:
            raise
        except (tarfile.TarError, lzma.LZMAError, OSError, EOFError, ValueError, zlib.error):
            raise ModelError("The file is damaged, cut short or not UMB, which is a tar file.") from None


def _members(archive: tarfile.TarFile) -> dict[str, bytes]:
    files, total = {}, 0
    for count, member in enumerate(archive, 1):
        name, total = member.name.removeprefix("./").removeprefix("/"), total + member.size
        if total > MAX_BYTES or count > MAX_FILES or (name == "index.json" and member.size > MAX_INDEX_BYTES):
            limits = f"{MAX_BYTES >> 30} GiB unpacked, {MAX_FILES:,} files and an index of {MAX_INDEX_BYTES >> 20} MiB"
            raise ModelError(f"The file is over the limits for UMB: {limits}.")
        if member.isfile() and (content := archive.extractfile(member)):
            files[name] = content.read()
    # `tarfile` takes a lost header for the end, and lost files would count as zeros. This also reaches the checksum.
    rest = archive.fileobj.read(MOST_PADDING) if archive.fileobj else b""
    if len(rest) < tarfile.BLOCKSIZE or rest.strip(b"\0"):
        raise tarfile.ReadError
    return files


def write_bundle(path: Path, index: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Each array is written in its own type. Booleans become bits."""
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        _add(archive, "index.json", json.dumps(index).encode())
        for name, array in arrays.items():
            if array.dtype == bool:
                array = np.packbits(np.pad(array, (0, -len(array) % 64)), bitorder="little")
            _add(archive, name, array.tobytes())


def _add(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    archive.addfile(member, io.BytesIO(content))
