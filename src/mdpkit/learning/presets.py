"""Defaults for observations that are real numbers: for the classic control tasks, and for any other."""

from typing import Any

GENERAL = {"features": "tiles", "alpha": "0.2:0", "epsilon": "0.2:0"}

PRESETS: dict[str, dict[str, Any]] = {
    "CartPole": {
        "features": "bins",
        "bins": [1, 1, 6, 12],
        "low": [-2.4, -3, -0.21, -3.5],
        "high": [2.4, 3, 0.21, 3.5],
        "alpha": "0.1:0",
        "epsilon": "0.5:0.2",
        "trace_decay": 0.8,
    },
    "MountainCar": {
        "features": "tiles",
        "bins": 8,
        "tilings": 16,
        "discount": 1,
        "alpha": "0.2:0",
        "epsilon": 0,
        "trace_decay": 0.9,
    },
    "Acrobot": {
        "features": "tiles",
        "bins": [2, 3, 2, 3, 6, 6],
        "tilings": 8,
        "tile_axes": 6,
        "discount": 1,
        "alpha": "0.1:0",
        "epsilon": 0,
        "trace_decay": 0.9,
    },
}
