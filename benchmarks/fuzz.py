"""Solves seeded models of 300 to 30,000 states, and holds each answer to an independent check.

    python benchmarks/fuzz.py 0 3000    # the seeds from 0 to 2999

It prints a line for each case that is not plainly right, and then a count of the verdicts. To look into a case, use
`fuzz.model(seed).mdp()`, `fuzz.model(seed).solve()` or `fuzz.judge(seed)`.
"""

import argparse
import multiprocessing
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from fuzz_check import MOST_STEPS, UndecidedError, fault_in, steps_of_best_policy
from fuzz_models import CRITERIA, model

import mdpkit as mk

FAILURES = ("wrong", "crashed", "hung", "falsely refused")
WARM_UP = 600  # seconds for a worker to compile the kernels
COMPILING = 10  # and for a later solve to compile a rarer one


class Verdict(NamedTuple):
    name: str  # one of FAILURES, or "right", "slow", "beyond floats" or "unchecked"
    detail: str = ""


def judge(seed: int, slow: float = np.inf, solved: Callable[[], None] = lambda: None) -> Verdict:
    """Solve a case and check it. `solved` is called between the two."""
    case = model(seed)
    try:
        solution, seconds = _timed(case)
        if slow < seconds < COMPILING:  # the first try may have compiled something
            solution, seconds = _timed(case)
    except (mk.ConvergenceError, mk.ModelError) as error:
        solved()
        return _judge_refusal(case, error)
    except Exception as error:
        return Verdict("crashed", repr(error))
    solved()
    try:
        fault = fault_in(case, solution)
    except UndecidedError as error:
        return Verdict("unchecked", str(error))
    if fault:
        return Verdict("wrong", fault)
    return Verdict("slow", f"{seconds:.1f} s; {solution.note}") if seconds > slow else Verdict("right")


def _timed(case):
    """The time is the processor's where that is less, so a busy machine does not make a solve slow."""
    clock, processor = time.perf_counter(), time.process_time()
    solution = case.solve()
    return solution, min(time.perf_counter() - clock, time.process_time() - processor)


def _judge_refusal(case, error: Exception) -> Verdict:
    try:
        steps = steps_of_best_policy(case)
    except UndecidedError as undecided:
        return Verdict("unchecked", f"{undecided}; refused: {error}")
    detail = f"a best policy takes {np.format_float_scientific(steps, 1)} steps; {error}"
    return Verdict("beyond floats" if steps > MOST_STEPS else "falsely refused", detail)


def verdicts(seeds: list[int], slow: float, limit: float) -> Iterator[tuple[int, Verdict]]:
    """Judge the seeds in another process, which is replaced whenever it dies or outlasts the limit."""
    context, seeds = multiprocessing.get_context("spawn"), list(seeds)
    while seeds:
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(sender, seeds, slow), daemon=True)
        worker.start()
        sender.close()
        verdict = None
        try:
            receiver.poll(WARM_UP)
            receiver.recv()
            while seeds and (verdict := _awaited(receiver, limit)).detail != _late(limit):
                yield seeds.pop(0), verdict
        except EOFError:
            verdict = Verdict("crashed", "the process died")
        finally:
            worker.kill()
            worker.join()
        if seeds:
            yield seeds.pop(0), verdict


def _late(limit: float) -> str:
    return f"still running after {limit:g} s"


def _awaited(receiver, limit: float) -> Verdict:
    if not receiver.poll(limit):
        return Verdict("hung", _late(limit))
    if verdict := receiver.recv():
        return verdict
    return receiver.recv() if receiver.poll(limit) else Verdict("unchecked", _late(limit))


def _work(sender, seeds: list[int], slow: float) -> None:
    forest = mk.example("forest", ages=100_000)
    for criterion in ("discounted", "total", "average"):
        mk.solve(forest, criterion=criterion)
    sender.send(None)
    for seed in seeds:
        sender.send(judge(seed, slow, solved=lambda: sender.send(None)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("stop", type=int, nargs="?", help="the seed after the last; by default only the first is run")
    parser.add_argument("--criterion", nargs="+", choices=CRITERIA, default=CRITERIA, help="only the seeds of these")
    parser.add_argument("--slow", type=float, default=2, help="report a solve that takes more seconds")
    parser.add_argument("--limit", type=float, default=30, help="stop a solve, or a check, after this many seconds")
    options = parser.parse_args()
    seeds = range(options.first, options.stop or options.first + 1)
    counts = Counter()
    for seed, verdict in verdicts(
        [s for s in seeds if CRITERIA[s % 4] in options.criterion], options.slow, options.limit
    ):
        counts[verdict.name] += 1
        if verdict.name != "right":
            case = model(seed)
            print(
                f"{seed} | {case.kind} | {case.criterion} | {case.size:,} | {verdict.name}: {verdict.detail}",
                flush=True,
            )
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    sys.exit(any(counts[name] for name in FAILURES))


if __name__ == "__main__":
    main()
