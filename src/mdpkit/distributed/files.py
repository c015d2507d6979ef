"""One file, written by all ranks at once."""

import os
from collections.abc import Sequence
from contextlib import nullcontext

from mdpkit.distributed.team import Team
from mdpkit.formats.files import FilePath, replacing


def write_together(team: Team, path: FilePath, pieces: Sequence[bytes | memoryview]) -> None:
    """Write each rank's pieces after those of the ranks before it. The file is replaced in one step, or not at all."""
    sizes = team.pooled(sum(memoryview(piece).nbytes for piece in pieces))
    with nullcontext() if team.rank else replacing(path) as draft:
        with open(team.shared(draft)[0], "r+b") as file:
            file.seek(int(sum(sizes[: team.rank])))
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        team.meet()
    team.meet()
