import gc
import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # Numba and Hypothesis make many objects, and searching them for garbage is slow
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, on cores that other workers need

# These take longest. They start first, so that no worker is left with a long file when the others have finished.
SLOW = ("test_docs.py", "web", "distributed", "planning", "learning", "dynamics", "render", "engine", "test_fuzz.py")


def pytest_configure(config):
    config.option.loadscopereorder = False  # pytest-xdist would start with the files that have the most tests


def pytest_collection_modifyitems(items):
    def turn(item):
        return next((turn for turn, name in enumerate(SLOW) if item.nodeid.startswith(f"tests/{name}")), len(SLOW))

    items.sort(key=turn)


@pytest.fixture(params=["interpreted", "compiled"])
def either_engine(request, monkeypatch):
    """Runs a test once with interpreted kernels and once with compiled ones."""
    monkeypatch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", 0 if request.param == "compiled" else float("inf"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every tool that a test needs, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
    return report
