"""A model in an .npz file, of which each rank reads a block."""

from pathlib import Path
from typing import NamedTuple

from mdpkit.distributed.checksums import Checksum, joined
from mdpkit.distributed.team import Team
from mdpkit.errors import ModelError
from mdpkit.formats.archive import Archive
from mdpkit.formats.files import FilePath
from mdpkit.formats.npz import ModelFile
from mdpkit.kernels.table import Array
from mdpkit.models.builders.packing import Parts


class Stored(ModelFile):
    """The file as a source of blocks."""

    def __init__(self, path: FilePath) -> None:
        if Path(path).suffix.lower() != ".npz":
            raise ModelError('MPI reads only .npz files. Write one with mk.save(mdp, "model.npz").')
        self._sliced = _SlicedArchive(path)
        super().__init__(self._sliced)
        if self.measures and not self.weights:
            raise ModelError("The model has measures but no objective. Save `mdp.with_objective(...)` instead.")

    def share(self, team: Team) -> tuple[list[int], Parts]:
        """The states at which the blocks begin and end, and this rank's block."""
        cuts = team.shared(self.cuts(team.size) if team.rank == 0 else None)[0]
        parts = self.block(*cuts[team.rank : team.rank + 2])
        self._sliced.verify(team)
        parts.numbers.table.successors.flags.writeable = True  # nothing else refers to them
        return cuts, parts


class _Slice(NamedTuple):
    first: int
    head: Checksum  # of its first item, which in an array of boundaries is also the last of the slice before
    rest: Checksum
    last: int


class _SlicedArchive(Archive):
    """Holds an array to its checksum even when no rank reads all of it."""

    def __init__(self, path: FilePath) -> None:
        super().__init__(path)
        self._slices: dict[str, _Slice] = {}

    def read(self, name: str, kinds: str, first: int = 0, last: int | None = None) -> Array:
        array = super().read(name, kinds, first, last)
        if 0 < len(array) < self.length(name):
            self._slices[name] = _Slice(first, Checksum.of(array[:1]), Checksum.of(array[1:]), first + len(array))
        return array

    def verify(self, team: Team) -> None:
        """Check each array that the ranks' latest slices cover."""
        everyone = team.shared(self._slices)
        for name in sorted(set().union(*everyone))[team.rank :: team.size]:
            member = self._member(name)
            pieces, covered = [Checksum(member.header_crc)], 0
            for first, head, rest, last in (slices[name] for slices in everyone if name in slices):
                if first in (covered, covered - 1):
                    pieces += [head, rest] if first == covered else [rest]
                    covered = last
            if covered == member.length:
                self.check(name, joined(pieces).crc)
