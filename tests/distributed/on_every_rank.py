"""Checks that run inside an MPI job, many to a job, since starting one is slow. Prints the name of each that passes."""

import io
import json
import re
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from mpi4py import MPI
from scipy import sparse

import mdpkit as mk
from mdpkit import distributed, engine, progress
from mdpkit.cli import main
from mdpkit.distributed import Builder
from mdpkit.distributed.team import Team
from mdpkit.kernels.pace import Pace

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import workloads

WORLD = MPI.COMM_WORLD
TUNING = "mdpkit.planning.auto.tuning"
WHOLE = "mdpkit.distributed.run.WHOLE"
LAST = WORLD.size - 1
TEAM = Team()  # whose meetings, unlike MPI's barriers, leave the cores to the ranks that have work


def saved(mdp, name="model.npz"):
    TEAM.meet()
    if WORLD.rank == 0:
        mk.save(mdp, name)
    TEAM.meet()
    return name


def builder_of(workload, **options):
    transitions, rewards, offsets, discount = workload

    def block(first, last):
        rows = slice(offsets[first], offsets[last])
        return transitions[rows], rewards[rows], offsets[first : last + 1] - offsets[first]

    return Builder.from_sparse(len(offsets) - 1, block, discount, **options)


def agree(mdp, model=None, checkpoint=None, **options):
    """The values are within the bounds of the ordinary solve's, and the policy earns them."""
    found = distributed.solve(model or saved(mdp), WORLD, checkpoint=checkpoint, **options)
    assert found.error_bound <= options.get("tolerance", 1e-6)
    assert len(set(TEAM.shared((found.error_bound, found.start_value, found.iterations, found.note)))) == 1
    assert list(found.states) == list(mdp.states)[found.first : found.last]
    if whole := found.gather():
        (values, policy), expected = whole, mk.solve(mdp, horizon=options.get("horizon"))
        slack = found.error_bound + expected.error_bound
        assert abs(found.start_value - expected.start_value) <= slack + 1e-13 * abs(expected.start_value)
        assert abs(values - expected.values).max() <= slack
        if found.horizon is None:
            earned = mk.evaluate(mdp, {s: a for s, a in zip(mdp.states, policy.tolist(), strict=True) if a is not None})
            assert abs(earned.values - expected.values).max() <= 2 * slack + earned.error_bound
        elif found.horizon:
            assert all(a is None or a in expected.best_actions(s) for s, a in zip(mdp.states, policy, strict=True))
    assert (whole is None) == (WORLD.rank > 0)
    return found


def random_model(seed):
    """A few states, with ends, repeated and impossible outcomes, fractions, costs and a start."""
    rng, rows = np.random.default_rng(seed), []
    names = [f"s{k}" for k in range(rng.integers(1, 9))]
    for state in names:
        for action in range(rng.integers(state == "s0", 4)):
            weights = [1, *rng.integers(0, 4, rng.integers(3)).tolist()]
            chances = [Fraction(weight, sum(weights)) if seed % 2 else weight / sum(weights) for weight in weights]
            rows += [(state, f"a{action}", str(rng.choice(names)), p, int(rng.integers(-5, 6))) for p in chances]
    start = {"s0": 0.25, names[-1]: 0.75} if seed % 3 and len(names) > 1 else None
    discount = [0.9, 0, 0.999, Fraction(1, 2), 0.99][seed % 5]
    return mk.MDP.from_transitions(rows, discount, states=names, minimize=seed % 4 == 0, start=start)


def small_models():
    for seed in range(15):
        agree(random_model(seed))
        agree(random_model(seed).with_discount(1 if seed % 2 else 0.9), horizon=seed % 6)
    agree(mk.example("courier"))


def families():
    for workload in (
        workloads.random_sparse(400),
        workloads.slippery_maze(20),
        workloads.inventory(150, 60),
        workloads.savings(60),
        workloads.tandem_queue(20),
        workloads.replacement(1000),
        workloads.staged(20, 20),
    ):
        agree(mk.MDP.from_sparse(*workload))


def methods_and_tolerances():
    workload = workloads.tandem_queue(6, discount=0.9)
    mdp = mk.MDP.from_sparse(*workload)
    for method in ("value-iteration", "policy-iteration", "modified-policy-iteration"):
        agree(mdp, builder_of(workload), method=method, tolerance=1e-3)
    assert "refined" in agree(mdp.with_discount(0.999), tolerance=1e-11).note
    with pytest.raises(mk.ConvergenceError, match="Rounding forbids"):
        distributed.solve(builder_of(workload), tolerance=1e-30)
    with pytest.raises(mk.ConvergenceError, match="max_iterations"):
        distributed.solve(builder_of(workload), method="value-iteration", max_iterations=3)


def slow_models_are_solved_whole():
    staged = mk.MDP.from_sparse(*workloads.staged(80, 80))
    with patch(WHOLE, staged.table.size + WORLD.size):
        assert {"whole", "components"} <= set(agree(staged).route)
        assert "whole" not in agree(mk.MDP.from_sparse(*workloads.random_sparse(10, 2, 20))).route
        for seed in (2, 4, 7):
            agree(random_model(seed))
    staged = mk.MDP.from_sparse(*workloads.staged(200, 3))
    with patch(WHOLE, staged.table.size + WORLD.size):
        assert "whole" in agree(staged).route
        assert "whole" not in agree(staged, method="modified-policy-iteration").route
    with patch(WHOLE, staged.table.size - 1):
        assert "whole" not in agree(staged).route


def krylov_spans_the_ranks():
    """Sweeps would need thousands of iterations here, and must not be what found the answer."""
    workload = workloads.tandem_queue(20)
    with patch("mdpkit.distributed.operator.BlockOperator.relax", side_effect=AssertionError):
        found = agree(mk.MDP.from_sparse(*workload), builder_of(workload))
    assert found.iterations < 20


def fallbacks():
    workload = workloads.tandem_queue(5, discount=0.95)
    mdp, model = mk.MDP.from_sparse(*workload), builder_of(workload)
    for useless in (lambda *_: None, lambda *given: 0 * given[2], lambda *given: -50 * given[2]):
        with patch("mdpkit.linalg.krylov.matrix_free", useless), patch(f"{TUNING}.PATIENT_SWEEPS", Pace(0, 1)):
            assert {"newton", "relaxed"} <= set(agree(mdp, model).route)


def walk(state):
    if state < 59:
        for action in range(12 if state < 10 else 1):
            yield f"a{action}", state + 1, 0.5, action % 5
            yield f"a{action}", max(state - 1, 0), 0.5, -1


def blocks_are_balanced_and_local():
    mdp = mk.MDP.from_transitions([(s, *outcome) for s in range(60) for outcome in walk(s)], 0.9, states=range(60))
    for model in (saved(mdp), Builder.from_function(60, walk, 0.9)):
        block = agree(mdp, model).block
        assert abs(len(block.mdp.table.successors) - len(mdp.table.successors) / WORLD.size) <= 24  # of one state
        assert block.halo.size - block.halo.own == (WORLD.rank > 0) + (WORLD.rank < LAST)
    visited = []
    found = distributed.solve(Builder.from_function(60, lambda s: visited.append(s) or walk(s), 0.9, balance=False))
    assert visited == list(found.states) == list(range(60 * WORLD.rank // WORLD.size, found.last))
    assert found.q(found.first) == pytest.approx(mk.solve(mdp).q(found.first))
    assert found.value(found.first) == pytest.approx(found.q(found.first)[found.action(found.first)])
    with pytest.raises(mk.ModelError, match="not among them"):
        found.value(found.last)
    for asked in (found.simulate, found.path, lambda: found.save("policy.npz"), lambda: found.at(1)):
        with pytest.raises(mk.ModelError, match="needs the whole model"):
            asked()


def borrowed_arrays_stay_as_they_were():
    ring = sparse.csr_array(np.roll(np.eye(6), 3, axis=1))
    given = []

    def block(first, last):
        given.append((ring[first:last], first, last))
        return given[-1][0], np.ones(last - first), np.arange(last - first + 1)

    assert distributed.solve(Builder.from_sparse(6, block, 0.5)).values == pytest.approx(2)
    assert all((matrix != ring[first:last]).nnz == 0 for matrix, first, last in given)


def long_messages_are_cut():
    with patch("mdpkit.distributed.team.MAX_MESSAGE", 20):
        agree(mk.MDP.from_sparse(*workloads.random_sparse(40)))


def communicators_and_threads():
    half, threads = WORLD.Split(WORLD.rank % 2), []
    model = Builder.from_function(1, lambda s: threads.append(engine.thread_count()) or [("a", 0, 1, 1)], balance=False)
    with patch.dict("os.environ", clear=True):
        assert distributed.solve(model, half, discount=WORLD.rank % 2 / 2).start_value == 1 + WORLD.rank % 2
        distributed.solve(model, half, discount=0, threads=2)
    assert threads in ([], [1, 2])
    half.Free()


def results_are_written():
    found = agree(mdp := mk.example("twelve-cells").with_discount(0.9))
    found.write("out.json")
    written = json.loads(Path("out.json").read_text())
    assert [each["value"] for each in written["states"]][found.first : found.last] == found.values.tolist()
    assert len(written["states"]) == len(mdp.states)
    with pytest.raises(FileNotFoundError):
        found.write("missing/out.csv")


class OddError(Exception):
    def __init__(self, two, arguments):
        super().__init__(two + arguments)


def failing_at(report, error):
    reports = iter(range(report))

    def listener(status):
        if WORLD.rank == LAST and next(reports, None) is None:
            raise error

    return progress.listening(listener)


def errors_reach_every_rank():
    def ring(outcome):
        return Builder.from_function(9, lambda s: [outcome if s == 7 else ("go", (s + 1) % 9, 1, 0)], 0.9)

    def block(*given):
        return Builder.from_sparse(9, lambda first, last: [part(last - first) for part in given], 0.9)

    for model, message in (
        (ring(("go", 0, 0.7, 0)), "State 7, action 'go': the probabilities sum to 0.7, not 1"),
        (ring(("go", 0, 1, np.nan)), "State 7, action 'go': the reward is NaN"),
        (ring(("go", 9, 1, 0)), "State 7: .* from 0 to 8"),
        (ring(("go", 0, 1)), "State 7: the step function must yield"),
        (block(lambda n: sparse.eye_array(n, 10), np.ones, lambda n: np.arange(n + 1)), "a column for each of the 9"),
        (block(lambda n: sparse.eye_array(n, 9), np.ones, np.arange), "one more than the block has states"),
        (block(np.ones), r"must give \(transitions, rewards, offsets\)"),
        (walk, "wrap a function in Builder"),
    ):
        with pytest.raises(mk.ModelError, match=message):
            distributed.solve(model)
    with pytest.raises(ZeroDivisionError):
        distributed.solve(Builder.from_function(9, lambda s: [("go", s, 1, 1 / (s - 8))], 0.9))
    queue = builder_of(workloads.tandem_queue(8))
    for report in range(3):
        with failing_at(report, MemoryError("full")), pytest.raises(MemoryError, match="full"):
            distributed.solve(queue)
    with failing_at(1, OddError("un", "picklable")), pytest.raises((OddError, RuntimeError), match="unpicklable"):
        distributed.solve(queue)
    assert distributed.solve(queue).error_bound < 1e-6


def other_questions_are_refused():
    model = Builder.from_function(60, walk)
    for options, message in (
        ({}, "no discount"),
        ({"discount": 1}, "does not serve the criterion 'total'"),
        ({"criterion": "average"}, "does not serve the criterion 'average'"),
        ({"discount": 0.9, "method": "gauss-seidel"}, "cannot serve"),
        ({"discount": 0.9, "method": "policy-iteration", "horizon": 2}, "cannot serve"),
        ({"discount": 0.9, "method": "atuo"}, "Did you mean 'auto'"),
        ({"discount": 2}, "from 0 to 1"),
        ({"comm": "world"}, "must be an mpi4py communicator"),
    ):
        with pytest.raises(mk.ModelError, match=message):
            distributed.solve(model, **options)


def damage_is_refused():
    mdp = mk.MDP.from_sparse(*workloads.random_sparse(30, 3, 2))
    for array, position in ((mdp.table.rewards, -8), (mdp.table.probabilities, 0), (mdp.table.offsets, 20)):
        path = Path(saved(mdp))
        if WORLD.rank == 0:
            data = bytearray(path.read_bytes())
            data[data.index(array.tobytes()) + position % array.nbytes] ^= 1
            path.write_bytes(data)
        TEAM.meet()
        with pytest.raises(mk.ModelError, match=r"model\.npz: The file is damaged"):
            distributed.solve(path)


def checkpoints():
    workload = workloads.tandem_queue(6, discount=0.9)
    mdp, model = mk.MDP.from_sparse(*workload), builder_of(workload)
    with patch("mdpkit.distributed.checkpoint.PAUSE", 0), failing_at(7, OSError()), pytest.raises(OSError):  # noqa: PT011
        distributed.solve(model, horizon=12, checkpoint="stages")
    assert "resumed after iteration 7" in agree(mdp, horizon=12, checkpoint="stages").note
    assert "resumed" in agree(mdp, model, horizon=12, checkpoint="stages").note

    if WORLD.rank == 0:
        distributed.solve(model, MPI.COMM_SELF, checkpoint="done")
    assert len(agree(mdp, model, checkpoint="done").history) == 1
    rewards = workload.rewards.copy()
    rewards[-1] += 1e-9
    for other, options, cause in (
        (builder_of(workload._replace(rewards=rewards)), {}, "transitions and rewards"),
        (builder_of(workloads.tandem_queue(5, discount=0.9)), {}, "number of states"),
        (builder_of(workload, minimize=True), {}, "objective"),
        (model, {"discount": 0.8}, "discount"),
        (model, {"horizon": 3}, "horizon"),
    ):
        with pytest.raises(mk.ModelError, match=f"of a different model: .*{cause}"):
            distributed.solve(other, checkpoint="done", **options)

    data = (path := Path("done/values.checkpoint")).read_bytes()
    for spoilt in (data[:-8], data[:-1] + b"\0", data[:30], b"", data.replace(b'"bound": 0.0', b'"bound": 1.0')):
        TEAM.meet()
        if WORLD.rank == 0:
            path.write_bytes(spoilt)
        with pytest.raises(mk.ModelError, match="damaged"):
            distributed.solve(model, checkpoint="done")
        assert path.read_bytes() == spoilt


def released_checkpoints():
    """Never write these files again: two ranks of the first release wrote them, the second after 7 of 12 stages."""
    if WORLD.rank == 0:
        shutil.copytree(Path(__file__).with_name("released"), "released")
    mdp = mk.load(model := Path(__file__).parents[1] / "formats" / "released" / "machine.npz")
    found = agree(mdp, model, checkpoint="released/finished")
    assert ("resumed" in found.route, len(found.history)) == (True, 1)
    assert "resumed after iteration 7" in agree(mdp, model, horizon=12, checkpoint="released/stopped").note


def step_limits():
    lake = mk.MDP.from_gymnasium("FrozenLake-v1", 0.99, max_episode_steps=9)
    with patch("mdpkit.distributed.checkpoint.PAUSE", 0):
        for horizon in (9, 10, 30, 30):  # the last resumes
            found = agree(lake, horizon=horizon, checkpoint=f"lake{horizon}")
            assert found.start_value_within_limit == pytest.approx(
                mk.solve(lake, horizon=horizon).start_value_within_limit
            )
            assert (found.values_within_limit is None) == (horizon == 9)
    assert "resumed after iteration 29" in found.note


def measures():
    def step(state):
        """Only the last states name the risk, and some are terminal."""
        if state < 7:
            yield "slow", state + 1, 0.5, {"cost": 1}
            yield "slow", state, 0.5, {"cost": 2}
            yield "fast", state + 1, 1, {"cost": state} | ({"risk": 0.25} if state > 3 else {})

    rows = [(state, *outcome) for state in range(12) for outcome in step(state)]
    mdp = mk.MDP.from_transitions(rows, 0.9, states=range(12), minimize="cost", start=1)
    built = Builder.from_function(12, step, 0.9, minimize="cost", start=1, balance=False)
    for horizon in (None, 0, 6):
        for model in (built, None):
            found = agree(mdp, model, checkpoint=f"measures{horizon}", horizon=horizon)
            assert found.measures == pytest.approx(mk.solve(mdp, horizon=horizon).measures, abs=1e-6)
    agree(mdp.with_objective(minimize={"cost": 1, "risk": 9}))
    with pytest.raises(mk.ModelError, match="objective"):
        distributed.solve(Builder.from_function(12, step, 0.9))
    with pytest.raises(mk.ModelError, match="measure"):
        distributed.solve(Builder.from_function(9, lambda s: [("go", s, 1, {"cost": 1} if s > 5 else 1)], 0.9))


def many_ends():
    rows = [(s, "go", 400 + s % 30, 1, (s * 37) % 101) for s in range(400)]
    return mk.MDP.from_transitions(rows, 0.5, start=333, minimize=True)


def ties():
    rows = [(("room", s), a, ("room", s + 1), 1, 1 + (a == "=跳")) for s in range(2) for a in ("x", "=跳", "y,z")]
    return mk.MDP.from_transitions([*rows, (("room", 0), "tie", ("room", 1), 1, 2)], 0.5)


def two_measures():
    rows = [(s, a, s + 1, 1, {"cost": s * a, "wait": 3 - a}) for s in range(6) for a in (1, 2)]
    return mk.MDP.from_transitions(rows, 0.5, start=0).with_objective(minimize={"cost": 1, "wait": 2.5})


def cut_short():
    """Costs, with a step limit and a note."""
    rows = ["a,wait,b,1,1,0.5,2,Ann", "a,jump,a,1,8,,,Ann", "b,wait,a,1,4,,,Bo"]
    path = Path(f"rank{WORLD.rank}.csv")
    path.write_text("\n".join(["state,action,next_state,probability,cost,gamma,step_limit,by", *rows]))
    mdp = mk.load(path)
    assert (mdp.time_limit, mdp.notes) == (2, ("Columns not used: by",))
    return mdp


def command(line):
    """The status of `mdpkit solve`, and what this rank printed as results and as errors."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(["solve", *line.split()])
    return status, out.getvalue(), re.sub("mdpkit is compiling.*\n", "", err.getvalue())


def output_is_as_without_mpi():
    def comparable(line):
        status, printed, errors = command(line)
        assert (status, errors) == (0, ""), errors
        if WORLD.rank or "--output" in line:
            assert printed == ""
        if WORLD.rank == 0 and "--output" in line:
            printed = (path := Path(line.split()[-1])).read_text("utf-8")
            path.write_text("an older file")
        differing = ("Method:", "Error bound:", '  "note"', '  "error_bound"')
        return ["" if line.startswith(differing) else line for line in printed.split("\n")]

    for mdp, arguments in (
        (mk.example("courier"), ""),
        (ties(), "--digits 2"),
        (many_ends(), ""),
        (cut_short(), ""),
        (two_measures(), ""),
        (two_measures(), "--format json --horizon 4"),
        (cut_short(), "--format json --horizon 5"),
        (many_ends(), "--format csv --horizon 2"),
        (ties(), "--format json --horizon 3 --discount 1"),
        (many_ends(), "--horizon 2 --output out.json"),
        (ties(), "--horizon 2 --output out.csv"),
    ):
        found = comparable(f"{saved(mdp)} --mpi {arguments}")
        assert WORLD.rank or found == comparable(f"model.npz {arguments}"), found


def workbooks_are_as_without_mpi():
    for mdp in (many_ends(), ties()):
        assert command(f"{saved(mdp)} --mpi --horizon 2 --output many.xlsx") == (0, "", "")
        if WORLD.rank == 0:
            from openpyxl import load_workbook

            assert command("model.npz --horizon 2 --output one.xlsx")[0] == 0
            one, many = (list(load_workbook(name).active.values) for name in ("one.xlsx", "many.xlsx"))
            assert len(many) == 1 + len(mdp.states)
            assert many == one


def bad_input_gives_one_message():
    arrays = dict(np.load(saved(many_ends())))
    arrays["probabilities"][-1] = 0.5
    if WORLD.rank == 0:
        np.savez("bad.npz", **arrays)
    TEAM.meet()
    for arguments, message in (
        ("bad.npz", "bad.npz: State 399, action 'go': the probabilities sum to 0.5, not 1."),
        ("missing.npz", "missing.npz: No such file"),
        ("courier", "MPI reads only .npz files"),
        ("bad.npz --criterion average", "MPI does not serve the criterion 'average'"),
        ("bad.npz --horizon many", "--horizon"),
    ):
        status, printed, errors = command(f"{arguments} --mpi")
        assert (status != 0, printed, len(errors.splitlines())) == (True, "", WORLD.rank == 0)
        assert WORLD.rank or message in errors


if __name__ == "__main__":
    with patch(WHOLE, 0):  # or models as small as these would hardly be split
        for name in sys.argv[1:]:
            globals()[name]()
            TEAM.meet()
            if WORLD.rank == 0:
                print(name, flush=True)
