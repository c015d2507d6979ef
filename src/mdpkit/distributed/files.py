"""One file, written by all ranks."""

from collections.abc import Sequence
from contextlib import nullcontext

from mdpkit.distributed.team import Team
from mdpkit.formats.files import FilePath, replacing


def write_together(team: Team, path: FilePath, pieces: Sequence[bytes | memoryview]) -> None:
    """Write each rank's pieces after those of the ranks before it. The file is replaced in one step, or not at all.

    The ranks take turns, since NFS can lose data when two machines have one file open for writing.
    """
    with nullcontext() if team.rank else replacing(path) as own:
        draft = team.shared(own)[0]
        for rank in range(team.size):
            if rank == team.rank:
                with open(draft, "ab") as file:
                    file.writelines(pieces)
            team.meet()
    team.meet()
