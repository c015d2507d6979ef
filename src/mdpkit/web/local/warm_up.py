"""Has the compiled kernels ready before a slider needs them.

Compiling holds up every job in its process, so it is done in another, while small models here are still interpreted.
This process then has only to load the result.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from mdpkit.learning.agent import learn
from mdpkit.models.grids.grid import grid
from mdpkit.planning.solve import solve
from mdpkit.web.timelines import Timeline


@contextmanager
def warming_up() -> Iterator[None]:
    command = [sys.executable, "-P", "-m", __name__]  # -P, so that nothing is imported from the user's folder
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as compiler:
        Thread(target=_load, args=[compiler], daemon=True).start()
        try:
            yield
        finally:
            compiler.kill()


def _load(compiler: subprocess.Popen[bytes]) -> None:
    if compiler.wait() == 0:
        warm_up()


def warm_up() -> None:
    """Solve a grid that is large enough to start the compiler, then run what the page commonly asks for."""
    solve(grid((200, 200), 0.8, -0.04, {(0, 0): 1}, 0.99))
    for side, success, discount in ((30, 0.8, 0.9), (30, 0.7, 1), (30, 1, 0.99), (5, 0.8, 0.9)):
        mdp = grid((side, side), success, -0.04, {(0, 0): 1}, discount, start=(side - 1, side - 1))
        timeline = Timeline(solve(mdp))
        timeline.optimal.snapshot()
        timeline.optimum.path()
        timeline.improve()
    learn(mdp, steps=1000, seed=0)


if __name__ == "__main__":
    warm_up()
