"""The window of `mdpkit play --window`, which pygame draws."""

import os
from importlib.util import find_spec
from io import BytesIO
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.kernels.table import Array
from mdpkit.learning.play.games import EnvironmentGame, Game
from mdpkit.render.figures import picture

REPEAT = 250, 90  # milliseconds until a held key repeats, and between repeats
LARGEST = 1200, 760  # pixels
UNSEEN_DRIVERS = ("dummy", "offscreen")


class Window:
    def __init__(self, name: str) -> None:
        if not find_spec("pygame"):
            raise ModelError('A window needs pygame: pip install "mdpkit[play]". Or leave out --window.')
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame

        self.pygame: Any = pygame
        self.name, self.closed = name, False
        try:
            pygame.display.init()
        except pygame.error as error:
            raise ModelError(f"No window can be opened ({error}). Leave out --window.") from None
        if pygame.display.get_driver() in UNSEEN_DRIVERS and "SDL_VIDEODRIVER" not in os.environ:
            raise ModelError("There is no display to open a window on. Leave out --window.")
        pygame.key.set_repeat(*REPEAT)

    def show(self, game: Game, status: str) -> None:
        display, view = self.pygame.display, self.pygame.surfarray.make_surface(_pixels(game).swapaxes(0, 1))
        (display.get_surface() or display.set_mode(view.get_size())).blit(view, (0, 0))
        display.set_caption(f"{self.name}: {status}")
        display.flip()
        self.closed |= bool(self.pygame.event.peek(self.pygame.QUIT))

    def key(self) -> str | None:
        """Wait for a key, and give its name, such as "left" or "2"; `None` for Escape or if the window is closed."""
        pygame = self.pygame
        while True:
            event = pygame.event.wait(200)  # with pauses, in which Ctrl-C is seen
            if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
                self.closed = True
                return None
            if event.type == pygame.KEYDOWN:
                return str(event.unicode.strip() or pygame.key.name(event.key))
            if event.type == pygame.WINDOWEXPOSED:
                pygame.display.flip()

    def close(self) -> None:
        self.pygame.display.quit()


def _pixels(game: Any) -> Array:
    if isinstance(game, EnvironmentGame):
        return np.asarray(game.env.render())
    from PIL import Image

    visited = [game.mdp.states[position] for position in game.visited]
    image = Image.open(BytesIO(picture(game.mdp, "png", "grid" if game.mdp.layout else "diagram", visited=visited)))
    image.thumbnail(LARGEST)
    return np.asarray(image.convert("RGB"))
