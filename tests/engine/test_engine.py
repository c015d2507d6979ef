"""When kernels are compiled, where the code is kept, and how many threads run it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mdpkit as mk
from mdpkit import engine

BUILD_LARGE = """
import numpy as np, mdpkit as mk
from scipy import sparse
n = 2_000_000
print(len(mk.MDP.from_sparse(sparse.eye_array(n, format="csr"), np.zeros(n), np.arange(n + 1)).states))
"""


def python(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run([sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def install(tmp_path):
    shutil.copytree(Path(mk.__file__).parent, tmp_path / "mdpkit", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_a_small_solve_imports_nothing_heavy():
    code = "import sys, mdpkit as mk; mk.solve(mk.example('courier')); print(*sys.modules)"
    assert not {"numba", "scipy", "matplotlib", "gymnasium", "rich"} & set(python(code).stdout.split())


def test_compiling_is_announced_once_and_again_after_an_edit(install):
    assert python(BUILD_LARGE, PYTHONPATH=str(install)).stderr.count("compiling") == 1
    assert python(BUILD_LARGE, PYTHONPATH=str(install)).stderr == ""
    with (install / "mdpkit" / "kernels" / "hints.py").open("a") as callee:
        callee.write("# edited\n")
    assert "compiling" in python(BUILD_LARGE, PYTHONPATH=str(install)).stderr


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_an_install_that_cannot_be_written(install, home_is_writable):
    """A file in the place of each cache folder blocks even root."""
    (install / "mdpkit" / "kernels" / "__pycache__").touch()
    home = install / "home"
    home.mkdir() if home_is_writable else home.touch()
    done = python(BUILD_LARGE, PYTHONPATH=str(install), HOME=str(home), XDG_CACHE_HOME=str(home / "cache"))
    assert done.stdout == "2000000\n"
    assert bool(list(install.rglob("*.nbi"))) == home_is_writable


def test_the_number_of_threads(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")
    assert engine.thread_count() == 7
    with engine.using_threads(3), engine.using_threads(None):
        assert engine.thread_count() == 3
