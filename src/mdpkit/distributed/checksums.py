"""CRC-32 checksums of data that lies in pieces on many ranks."""

import zlib
from collections.abc import Iterable
from functools import partial

import numpy as np

from mdpkit.distributed.team import Team
from mdpkit.formats.archive import Archive
from mdpkit.kernels.table import Array

POLYNOMIAL = 0xEDB88320  # the highest bit stands for x^0
X_TO_THE_8 = 1 << 23


def overall(team: Team, arrays: Iterable[Array]) -> list[int]:
    """The CRC of each array, joined over the ranks: it does not depend on how the array was cut."""
    return [joined(team.shared(_piece(array))) for array in arrays]


def check_archive(team: Team, archive: Archive) -> None:
    """Hold each array to its checksum. Each rank reads an equal part of it."""
    for name in archive:
        first, last = (archive.length(name) * rank // team.size for rank in (team.rank, team.rank + 1))
        archive.check(name, partial(joined, team.shared(_piece(archive.read(name, "iuf", first, last)))))


def joined(pieces: Iterable[tuple[int, int]], crc: int = 0) -> int:
    """Carry a CRC on over pieces of (CRC, bytes). Appending n bytes multiplies it by x^(8n)."""
    for own, size in pieces:
        power = X_TO_THE_8
        for bit in range(size.bit_length()):
            crc, power = _times(crc, power) if size >> bit & 1 else crc, _times(power, power)
        crc ^= own
    return crc


def _piece(array: Array) -> tuple[int, int]:
    return zlib.crc32(np.ascontiguousarray(array).data), array.nbytes


def _times(a: int, b: int) -> int:
    """The product of two polynomials over GF(2), modulo that of CRC-32."""
    product = 0
    for bit in reversed(range(32)):
        product ^= b * (a >> bit & 1)
        b = b >> 1 ^ POLYNOMIAL * (b & 1)
    return product
