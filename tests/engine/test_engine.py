"""When kernels are compiled, where the code is kept, and how many threads run it."""

import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest

import mdpkit as mk
from mdpkit import engine
from mdpkit.engine.compiler import compile_kernel
from mdpkit.kernels.bellman import Stored

BUILD_LARGE = """
import numpy as np, mdpkit as mk
from scipy import sparse
n = 2_000_000
print(len(mk.MDP.from_sparse(sparse.eye_array(n, format="csr"), np.zeros(n), np.arange(n + 1)).states))
"""
ONE_KERNEL = """
import numpy as np
from mdpkit import engine
from mdpkit.kernels.blocks import mark_ghosts
engine.run(mark_ghosts, np.array([1, 3]), 0, 2, marks := np.zeros(1, int), work=10**9)
print(marks[0])
"""


def python(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run([sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def total(pair):
    return pair[0] + pair[1]


@pytest.fixture
def install(tmp_path):
    shutil.copytree(Path(mk.__file__).parent, tmp_path / "mdpkit", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_a_small_solve_imports_nothing_heavy():
    code = "import sys, mdpkit as mk; mk.solve(mk.example('courier')); print(*sys.modules)"
    assert not {"numba", "scipy", "matplotlib", "gymnasium", "rich"} & set(python(code).stdout.split())


def test_compiling_is_announced_once_and_again_after_an_edit(install):
    assert python(ONE_KERNEL, PYTHONPATH=str(install)).stderr.count("compiling") == 1
    assert python(ONE_KERNEL, PYTHONPATH=str(install)).stderr == ""
    with (install / "mdpkit" / "kernels" / "table.py").open("a") as callee:
        callee.write("# edited\n")
    assert "compiling" in python(ONE_KERNEL, PYTHONPATH=str(install)).stderr


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_an_install_that_cannot_be_written(install, home_is_writable):
    """A file in the place of each cache folder blocks even root."""
    (install / "mdpkit" / "kernels" / "__pycache__").touch()
    home = install / "home"
    home.mkdir() if home_is_writable else home.touch()
    done = python(ONE_KERNEL, PYTHONPATH=str(install), HOME=str(home), XDG_CACHE_HOME=str(home / "cache"))
    assert done.stdout == "8\n"
    assert bool(list(install.rglob("*.nbi"))) == home_is_writable


def test_the_number_of_threads(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")
    assert engine.thread_count() == 7
    with engine.using_threads(3), engine.using_threads(None):
        assert engine.thread_count() == 3


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_container_limits_the_threads(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(64))
    monkeypatch.setattr("mdpkit.engine.threads.CGROUP", tmp_path)
    assert engine.thread_count() == (cores or 64)


def test_a_damaged_or_full_cache_costs_only_a_compile(tmp_path):
    python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path))
    for suffix in ("nbc", "nbi"):
        for path in tmp_path.rglob(f"*.{suffix}"):
            path.write_bytes(path.read_bytes()[:40])
        assert "compiling" in python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).stderr
    assert python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).stderr == ""
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert python(full + ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path / "full")).stdout == "8\n"


def test_code_for_other_types_is_never_run(tmp_path, monkeypatch):
    """Two processes that save at once can leave the index of one with the code of the other."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    samples = np.array([1, 2], np.int32), np.array([1, 2], np.int64)
    assert [compile_kernel(total)(sample) for sample in samples] == [3, 3]
    narrow, wide = sorted(tmp_path.rglob("*.nbc"))
    wide.write_bytes(narrow.read_bytes())
    assert compile_kernel(total)(samples[1]) == 3
    mended = compile_kernel(total)
    assert [mended(sample) for sample in samples] == [3, 3]
    assert not mended.stats.cache_misses


def test_cached_code_is_loaded_without_the_compiler():
    python(ONE_KERNEL)
    assert "scipy.linalg" not in python(ONE_KERNEL + "import sys; print(*sys.modules)").stdout.split()


def test_the_methods_of_parts_do_not_hide_the_fields_of_other_named_tuples(monkeypatch):
    monkeypatch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", 0)
    mk.solve(mk.example("courier"), "value-iteration")
    (name, *_) = (name for name, member in vars(Stored).items() if callable(member) and name[0] != "_")
    scope = {}
    exec(f"def read(own): return own.{name}", scope)
    assert numba.njit(scope["read"])(namedtuple("Own", name)(7)) == 7


def test_the_notice_of_compiling_lets_a_function_without_a_module_compile():
    code = "import numba, mdpkit.engine.compiler; exec('def one(): return 1', scope := {})"
    assert python(code + "; print(numba.njit(scope['one'])())").stdout == "1\n"


def test_a_thread_may_outlive_the_main_one():
    late = f"import threading; threading.Thread(target=lambda: (threading.main_thread().join(), exec({BUILD_LARGE!r})))"
    assert python(late + ".start()", NUMBA_NUM_THREADS="2").stdout == "2000000\n"


def test_solving_needs_neither_numba_nor_scipy():
    code = """
import sys
sys.modules["numba"] = sys.modules["scipy"] = None
import mdpkit as mk, mdpkit.engine.dispatch
mdpkit.engine.dispatch.WORTH_COMPILING = 0
walk = [(s, "on", s + way, 0.5, 1) for s in range(1, 150) for way in (-1, 1)]
print(round(mk.solve(mk.MDP.from_transitions(walk, discount=1)).value(50)))
"""
    assert python(code).stdout == "5000\n"
