"""Tasks that show each step, for `rollout(render=True)`."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.kernels.learning.worlds import ShownWorld
from mdpkit.kernels.parts import Callback
from mdpkit.learning.observations.codings import Coding
from mdpkit.learning.worlds.environments import SteppedTask, remake
from mdpkit.learning.worlds.tasks import Link, ModelTask, Task
from mdpkit.models.environment import ModelEnv


class ShownModel(ModelTask):
    def link(self, coding: Coding, seed: int, anywhere: bool = False) -> Link:
        link, viewer = super().link(coding, seed, anywhere), ModelEnv(self.mdp, "ansi")
        actions: list[Any] = []

        def show(action: int) -> None:
            heading = f"Action: {actions[action]}" if action >= 0 else "New episode"
            viewer.reset(options={"state": link.observe()})
            print(heading, viewer.render(), sep="\n")
            actions[:] = self.mdp.actions(link.observe())

        return _shown(link, show)


class ShownEnvironment(SteppedTask):
    own = False  # whether the window was opened here, and so is to be closed

    def link(self, coding: Coding, seed: int, anywhere: bool = False) -> Link:
        link = super().link(coding, seed, anywhere)
        return _shown(link, lambda _: print(self.env.render())) if self.env.render_mode == "ansi" else link

    def close(self) -> None:
        if self.own:
            self.env.close()


def _shown(link: Link, show: Callable[[int], None]) -> Link:
    return link._replace(world=ShownWorld(link.world.observation, link.world, Callback(show)))


def showing(task: Any) -> Task:
    """A model is shown as text; an environment in its own way, or else in a window, or else as text."""
    if task.mdp:
        return ShownModel(task.mdp)
    if getattr(task.env, "render_mode", None) in ("human", "ansi"):
        return ShownEnvironment(task.env, task.reset_options)
    if not task.recipe:
        raise ModelError('To show this environment, make it with render_mode="human" or "ansi".')
    modes = task.env.metadata.get("render_modes", ())
    mode = "human" if "human" in modes and find_spec("pygame") else "ansi"
    if mode not in modes:
        raise ModelError(f'Showing {task.name} needs a window that pygame draws: pip install "mdpkit[play]".')
    shown = ShownEnvironment(remake(task.recipe, render_mode=mode), task.reset_options)
    shown.own = True
    return shown
