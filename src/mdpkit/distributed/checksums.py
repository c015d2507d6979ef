"""CRC-32 checksums of data that lies in pieces on many ranks."""

import zlib
from functools import partial

import numpy as np

from mdpkit.distributed.team import Team
from mdpkit.formats.archive import Archive
from mdpkit.kernels.table import Array


def checksum(team: Team, piece: Array, crc: int = 0) -> int:
    """Of the ranks' pieces end to end, however the array was cut. Each rank carries it on from the one before."""
    for rank in range(team.size):
        own = zlib.crc32(np.ascontiguousarray(piece).data, crc) if rank == team.rank else 0
        crc = int(team.all_gather(own)[rank])
    return crc


def check_archive(team: Team, archive: Archive) -> None:
    """Hold each array to its checksum. Each rank reads an equal part of it."""
    for name in archive:
        first, last = (archive.length(name) * rank // team.size for rank in (team.rank, team.rank + 1))
        archive.check(name, partial(checksum, team, archive.read(name, "iuf", first, last)))
