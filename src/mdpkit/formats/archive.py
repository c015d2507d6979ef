"""The arrays in an uncompressed .npz file, read whole or in slices, and never unpickled."""

import os
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tokenize import TokenError
from typing import BinaryIO, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, check_version
from mdpkit.kernels.table import Array

_LOCAL_HEADER = struct.Struct("<26xHH")  # of a zip member: ends with the lengths of its name and extra field


class _Member(NamedTuple):
    dtype: np.dtype[np.generic]
    length: int
    position: int  # of the first item in the file
    header_crc: int
    crc: int


class Archive:
    """A file of flat arrays. An array can be no larger than the file, whatever its header claims."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        with open(path, "rb") as file, refusing_damage(), zipfile.ZipFile(file) as archive:
            self._entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        self._members: dict[str, _Member] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def length(self, name: str) -> int:
        return self._member(name).length

    def check_version(self, name: str, known: int) -> None:
        """Refuse the file unless this array holds the known version of its format."""
        found = self.read(name, "iu").tolist()
        check_version(found[0] if len(found) == 1 else found, known)

    def read(self, name: str, kinds: str, first: int = 0, last: int | None = None) -> Array:
        """A slice of an array whose dtype is of one of the `kinds`. A whole array is held to its checksum."""
        member = self._member(name)
        last = member.length if last is None else last
        if member.dtype.kind not in kinds or not 0 <= first <= last <= member.length:
            raise ModelError(f"The file is damaged: the array {name!r} has the wrong type or length.")
        offset = member.position + first * member.dtype.itemsize
        array = np.fromfile(self.path, member.dtype, last - first, offset=offset)
        if last - first == member.length:
            self.check(name, partial(zlib.crc32, array.data))
        return array

    def check(self, name: str, continued: Callable[[int], int]) -> None:
        """Hold an array to its CRC-32. `continued` carries the checksum of its header on over its items."""
        member = self._member(name)
        if continued(member.header_crc) != member.crc:
            raise ModelError(f"The file is damaged: the array {name!r} does not match its checksum.")

    def _member(self, name: str) -> _Member:
        if name not in self._members:
            if name not in self._entries:
                raise ModelError(f"The file is damaged: it has no array {name!r}.")
            if self._entries[name].compress_type != zipfile.ZIP_STORED:
                raise ModelError("The file is compressed. A model's .npz must not be, so that slices can be read.")
            with open(self.path, "rb") as file, refusing_damage():
                self._members[name] = _locate(file, self._entries[name])
        return self._members[name]


def _locate(file: BinaryIO, entry: zipfile.ZipInfo) -> _Member:
    file.seek(entry.header_offset)
    begin = file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an array has an unknown kind of header")
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    position = file.tell()
    if dtype.kind not in "iuf" or len(shape) > 1:
        raise ValueError(f"{entry.filename} is not a flat array of numbers")
    length = shape[0] if shape else 1
    if not position + length * dtype.itemsize == begin + entry.file_size <= file.seek(0, os.SEEK_END):
        raise ValueError(f"{entry.filename} is not as long as it claims")
    file.seek(begin)
    return _Member(dtype, length, position, zlib.crc32(file.read(position - begin)), entry.CRC)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn what the readers of zip, NumPy and JSON data raise at damaged input into one clear error."""
    try:
        yield
    except ModelError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, struct.error, TokenError, SyntaxError, EOFError, OSError),
        *(ValueError, TypeError, LookupError, AttributeError, OverflowError, RuntimeError),
    ) as error:
        raise ModelError(f"The file is damaged or cut short ({str(error)[:100]}).") from None
