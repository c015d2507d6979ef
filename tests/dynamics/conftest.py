import pytest

import mdpkit as mk
from mdpkit.dynamics import building, simulator, solving
from mdpkit.dynamics import operator as operators


@pytest.fixture
def build(monkeypatch):
    """Builds a model of any size in one of the ways that its size would otherwise decide."""

    def build(way, **rules):
        monkeypatch.setattr(building, "_work_done", building.Counter())
        monkeypatch.setattr(building, "WORTH_COMPILING", 10**9 if way == "python" else 0)
        monkeypatch.setattr(building, "ALWAYS_STORED", 10**9 if way == "stored" else -1)
        monkeypatch.setattr(solving, "_better_stored", lambda *_: False)
        for module in (operators, simulator):
            monkeypatch.setattr(module, "WORTH_TRUSTING", 0 if way == "trusted" else 10**18)
        return mk.MDP.from_dynamics(**rules)

    return build
