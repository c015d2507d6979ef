"""Many jobs also run where no pool of threads can."""

import subprocess
import sys
from threading import get_ident

import pytest

from mdpkit import engine, progress
from mdpkit.engine.jobs import run_jobs

JOBS = """
import os, sys, threading

def jobs():
    import mdpkit as mk
    from mdpkit.course.workers import for_each

    mdp = mk.MDP.from_transitions([("s", "go", "s", 1, 1)], 0.5)
    print(mk.sweep(mdp, {"discount": [0, 0.5]})["start_value"])
    print(len(mk.compare(mk.example("courier"), ["q-learning", "sarsa"], seeds=2, steps=50)))
    print(sum(for_each(abs, 30, "Writing")))

def refuse(thread):
    raise RuntimeError("can't start new thread")

os.environ["NUMBA_NUM_THREADS"] = "2"
sys.modules["numba"] = None
"""


@pytest.mark.parametrize(
    "start",
    [
        "threading.Thread.start = refuse; jobs()",
        "threading.Thread(target=lambda: (threading.main_thread().join(), jobs())).start()",
    ],
)
def test_without_threads_and_after_the_main_thread(start):
    job = subprocess.run([sys.executable, "-c", JOBS + start], capture_output=True, text=True, check=False)
    assert job.stdout.splitlines() == ["[1.0, 2.0]", "2", "435"], job.stderr


def test_one_thread_reports_each_job_and_stops_at_a_failure():
    events = []

    def job(number):
        events.append(get_ident())
        return 1 / number

    with engine.using_threads(1):
        with progress.listening(events.append), pytest.raises(ZeroDivisionError):
            run_jobs(job, [(1,), (0,), (2,)], None, "Dividing")
        assert events == [get_ident(), "Dividing: 1 of 3 runs", get_ident()]
        failed, done = run_jobs(job, [(0,), (2,)], None, "Dividing", keep_going=True)
    assert (type(failed.exception()), done.result()) == (ZeroDivisionError, 0.5)
