"""CRC-32 checksums of data that lies in pieces on many ranks."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mdpkit.distributed.team import Team
from mdpkit.kernels.table import Array

POLYNOMIAL = 0xEDB88320  # the highest bit stands for x^0
X_TO_THE_8 = 1 << 23


class Checksum(NamedTuple):
    crc: int = 0
    size: int = 0  # in bytes

    @classmethod
    def of(cls, array: Array) -> "Checksum":
        return cls(zlib.crc32(np.ascontiguousarray(array).data), array.nbytes)


def joined(pieces: Iterable[Checksum]) -> Checksum:
    """The checksum of the pieces laid end to end. Appending n bytes multiplies a CRC by x^(8n)."""
    crc = size = 0
    for piece in pieces:
        power = X_TO_THE_8
        for bit in range(piece.size.bit_length()):
            crc, power = _times(crc, power) if piece.size >> bit & 1 else crc, _times(power, power)
        crc, size = crc ^ piece.crc, size + piece.size
    return Checksum(crc, size)


def overall(team: Team, arrays: Iterable[Array]) -> list[int]:
    """The CRC of each array, joined over the ranks: it does not depend on how the array was cut."""
    return [joined(pieces).crc for pieces in zip(*team.shared(list(map(Checksum.of, arrays))), strict=True)]


def _times(a: int, b: int) -> int:
    """The product of two polynomials over GF(2), modulo that of CRC-32."""
    product = 0
    for bit in reversed(range(32)):
        product ^= b * (a >> bit & 1)
        b = b >> 1 ^ POLYNOMIAL * (b & 1)
    return product
