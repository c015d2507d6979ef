"""How Gymnasium's own environments relate to the same tasks as textbooks state them."""

from collections.abc import Callable
from typing import Any

ACTION_NAMES = {  # Gymnasium only numbers them
    "Acrobot": ("left", "rest", "right"),
    "Blackjack": ("stick", "hit"),
    "CartPole": ("left", "right"),
    "LunarLander": ("rest", "left", "up", "right"),
    "MountainCar": ("left", "rest", "right"),
    "Taxi": ("down", "up", "right", "left", "pickup", "dropoff"),
}

# Steps that the textbook's model does not count as decisions: the action to take there, and None elsewhere.
AUTOMATIC_ACTIONS: dict[str, Callable[[Any], int | None]] = {
    "Blackjack": lambda hand: 1 if isinstance(hand, tuple) and hand[0] < 12 else None,  # no card can bust
}


def family(name: str) -> str:
    """An environment's id without its version, or the name of its class without "Env"."""
    return name.partition("-")[0].removesuffix("Env")
