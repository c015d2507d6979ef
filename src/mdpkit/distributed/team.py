"""The ranks of an MPI job, which talk in such a way that a failure of one stops them all.

Every communication begins with the same small collective, a meeting. A rank that fails goes straight to a meeting with
its flag raised; that matches whichever meeting the others come to next, so none is left waiting.
"""

import pickle
import sys
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from mdpkit.engine.jobs import portable
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array

MAX_MESSAGE = 2**30  # bytes; before version 4, MPI counts in 32-bit integers
FIGURES = 5  # the most that a rank brings to a meeting
INTERRUPTED = 130
SPIN = 50e-6  # seconds of waiting without sleep: about the shortest sleep there is


@cache
def mpi() -> Any:
    """The MPI module, which starts MPI when it is first imported."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise ModelError(
            f"MPI could not be loaded ({str(error).splitlines()[0]}). Run `pip install 'mdpkit[mpi]'`, and either load"
            " your cluster's MPI or `pip install mpich`."
        ) from None
    return MPI


class _Stopped(BaseException):
    """Some rank has failed. Nothing but `Team.together` may catch this."""

    def __init__(self, rank: int) -> None:
        self.rank = rank


class Team:
    """All ranks must call the same methods in the same order, inside `together`."""

    def __init__(self, comm: Any = None) -> None:
        comm = mpi().COMM_WORLD if comm is None else comm
        if not isinstance(comm, mpi().Intracomm) or not comm:
            raise ModelError(f"comm must be an mpi4py communicator, such as MPI.COMM_WORLD, not {comm!r}.")
        if comm.Get_attr(_twin_key()) is None:
            comm.Set_attr(_twin_key(), comm.Dup())
        self._comm = comm.Get_attr(_twin_key())
        self.rank: int = comm.rank
        self.size: int = comm.size

    @contextmanager
    def together(self) -> Iterator[None]:
        """An error on any rank inside the block is raised on all; of several, that of the lowest rank."""
        try:
            yield
            self.meet()
        except _Stopped as stopped:
            self._raise_from(stopped.rank, None)
        except BaseException as error:
            if self.size == 1:
                raise
            if not isinstance(error, Exception) or isinstance(error, mpi().Exception):
                self._abort(error)  # it may have struck in the middle of a conversation
            self._raise_from(int(self._gather([1.0])[:, 0].argmax()), error)

    def meet(self, *figures: float) -> Array:
        """Wait for all ranks. Gives each figure as a row, with an item for each rank."""
        table = self._gather([0.0, *figures])
        if table[:, 0].any():
            raise _Stopped(int(table[:, 0].argmax()))
        return table.T[1 : 1 + len(figures)]

    def all_gather(self, figure: float) -> list[float]:
        """A number from each rank."""
        return list(self.meet(figure)[0].tolist()) if self.size > 1 else [float(figure)]

    def shared(self, thing: Any) -> list[Any]:
        """A small object from each rank."""
        pickled = pickle.dumps(thing)
        self.meet()
        return list(map(pickle.loads, self._comm.allgather(pickled)))

    def trade(self, outgoing: Mapping[int, Array], incoming: Mapping[int, Array]) -> None:
        """Send arrays to some ranks, and fill arrays from others."""
        self.meet()
        receipts = [self._comm.Irecv(message, rank) for rank, message in _messages(incoming)]
        _wait(receipts + [self._comm.Isend(message, rank) for rank, message in _messages(outgoing)])

    def collected(self, thing: Any) -> Iterator[Any]:
        """On rank 0, each rank's object in turn, so that it holds one at a time. It must take them all."""
        pickled = np.frombuffer(pickle.dumps(thing) if self.rank else b"", np.uint8)
        sizes = self.all_gather(len(pickled))
        if self.rank == 0:
            return chain([thing], (self._received(rank, int(sizes[rank])) for rank in range(1, self.size)))
        for rank in range(1, self.size):
            self.trade({0: pickled} if rank == self.rank else {}, {})
        return iter(())

    def joined(self, items: list[Any]) -> list[Any]:
        """On rank 0, the ranks' lists end to end. The others get an empty one."""
        return list(chain.from_iterable(self.collected(items)))

    def concatenated(self, array: Array) -> Array:
        """The same for arrays. Labels have no common type, so they travel as objects."""
        if len(set(self.shared(array.dtype))) > 1 or array.dtype.hasobject:
            return np.fromiter(self.joined(array.tolist()), object)
        ends = np.cumsum(self.all_gather(len(array)), dtype=int)
        whole = np.empty(0 if self.rank else ends[-1], array.dtype)
        self.trade({0: array}, {} if self.rank else dict(enumerate(np.split(whole, ends[:-1]))))
        return whole

    def scattered(self, whole: Array, length: int) -> Array:
        """The reverse: this rank's part of rank 0's array."""
        ends, own = np.cumsum(self.all_gather(length), dtype=int), np.empty(length, whole.dtype)
        self.trade({} if self.rank else dict(enumerate(np.split(whole, ends[:-1]))), {0: own})
        return own

    def _received(self, rank: int, size: int) -> Any:
        self.trade({}, {rank: (pickled := np.empty(size, np.uint8))})
        return pickle.loads(pickled.data)

    def _gather(self, figures: Sequence[float]) -> Array:
        mine, table = np.zeros(1 + FIGURES), np.empty((self.size, 1 + FIGURES))
        mine[: len(figures)] = figures
        _wait([self._comm.Iallgather(mine, table)], longest_sleep=0.01)
        return table

    def _raise_from(self, rank: int, own: Exception | None) -> NoReturn:
        copy = self._comm.bcast(_noted(own, rank) if own is not None and rank == self.rank else None, rank)
        error = own if own is not None and rank == self.rank else copy
        if self.rank:  # if nothing catches it, rank 0 alone reports it
            report = sys.excepthook
            sys.excepthook = lambda kind, value, trace: None if value is error else report(kind, value, trace)
        raise error from error.__cause__

    def _abort(self, error: BaseException) -> NoReturn:
        interrupted = isinstance(error, KeyboardInterrupt)
        if not interrupted:
            print(f"Error: rank {self.rank} stopped with {error!r}.", file=sys.__stderr__, flush=True)
        mpi().COMM_WORLD.Abort(INTERRUPTED if interrupted else 1)
        raise error


@cache
def _twin_key() -> Any:
    """Under this key a communicator keeps a private twin, so that our messages never mix with the caller's."""
    return mpi().Comm.Create_keyval(delete_fn=lambda comm, key, twin: twin.Free())


def _messages(arrays: Mapping[int, Array]) -> Iterator[tuple[int, Array]]:
    for rank, array in arrays.items():
        data = array.view(np.uint8)
        yield from ((rank, data[first : first + MAX_MESSAGE]) for first in range(0, len(data), MAX_MESSAGE))


def _wait(requests: list[Any], longest_sleep: float = 0.0) -> None:
    """Unlike MPI's own wait, this heeds Ctrl-C, and leaves the core to others once the wait is long."""
    began = time.monotonic()
    while not mpi().Request.Testall(requests):
        if (waited := time.monotonic() - began) > SPIN:
            time.sleep(min(waited / 20, longest_sleep))


def _noted(error: Exception, rank: int) -> Exception:
    """A copy that other ranks can raise, with a note of where it arose."""
    copy = portable(error)
    if not isinstance(error, ModelError):
        copy.add_note(f"On rank {rank}:\n{''.join(traceback.format_tb(error.__traceback__))}".rstrip())
    return copy
