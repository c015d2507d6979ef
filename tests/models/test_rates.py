"""Models in continuous time, against closed forms and their own equations."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import expm

import mdpkit as mk
from mdpkit.cli import main

MACHINE = [("up", "run", "down", 0.1, 0), ("down", "repair", "up", 2, -5)]


def earning(state, action):
    return 10 if state == "up" else 0


def queue(room, arrivals, speeds, interest=None, **options):
    rows = [(n, s, min(n + 1, room), arrivals, 3 * (n == room)) for n in range(room + 1) for s in speeds]
    rows += [(n, s, n - 1, s, 0) for n in range(1, room + 1) for s in speeds]
    return mk.MDP.from_rates(rows, lambda n, s: n + speeds[s], interest, minimize=True, **options)


def test_a_machine_earns_its_availability_for_each_unit_of_time():
    solution = mk.solve(mk.MDP.from_rates(MACHINE, earning), exact=True)
    assert solution.criterion == "average"
    assert solution.value("up") == Fraction(20, 21) * 10 - Fraction(1, 21) * 2 * 5
    assert list(solution.long_run_share()) == [Fraction(20, 21), Fraction(1, 21)]
    up, down = solution.bias
    assert 10 + Fraction(1, 10) * (down - up) == solution.value("up")
    assert solution.q("up") == {"run": up}


@pytest.mark.parametrize("exact", [False, True])
def test_interest_discounts_continuously(exact):
    # (0.05 + 0.1) up = 10 + 0.1 down, and (0.05 + 2) down = 2 (up - 5)
    solution = mk.solve(mk.MDP.from_rates(MACHINE, earning, 0.05), exact=exact)
    assert abs(solution.value("up") - Fraction(7800, 43)) <= solution.error_bound
    again = mk.MDP.from_rates(MACHINE, earning).with_parameters(interest=0.05)
    assert mk.solve(again).values == pytest.approx(solution.values.astype(float))
    assert mk.solve(again, criterion="average").value("up") == pytest.approx(190 / 21)


def test_totals_and_times_until_an_end():
    mdp = mk.MDP.from_rates([(2, "run", 1, 0.2, 7), (1, "run", 0, 0.1, 0)], lambda s, a: s, start=2, states=[0])
    solution = mk.solve(mdp, exact=True)
    assert (solution.criterion, solution.value(2), solution.expected_steps()) == ("total", 2 * 5 + 7 + 10, 15)
    played = solution.simulate(4000, seed=0)
    assert played.interval[0] < 27 < played.interval[1]
    assert played.lengths.mean() == pytest.approx(15, rel=0.05)
    assert mk.solve(mdp, reach=0).value(2) == 1
    assert mk.solve(mdp.with_terminal([1])).value(2) == pytest.approx(17)


@pytest.mark.parametrize("interest", [None, 0.1])
def test_a_controlled_queue_meets_its_optimality_equation(interest):
    speeds = {2: 0, 5: 6, 8: 20}
    solution = mk.solve(queue(12, 4, speeds, interest), exact=True)
    h = solution.by_state(solution.values if interest else solution.bias)
    for n in range(13):
        moves = {s: 4 * (h[min(n + 1, 12)] - h[n] + 3 * (n == 12)) + s * (h[max(n - 1, 0)] - h[n]) for s in speeds}
        assert min(n + speeds[s] + moves[s] for s in speeds) == solution.value(n) * (Fraction(1, 10) if interest else 1)


def test_a_limit_is_a_share_of_time():
    choices = [(n, (speed, shut)) for n in range(31) for speed in (2, 5, 8) for shut in {n == 30, True}]
    rows = [(n, a, n if a[1] else n + 1, 4, {"cost": 3 * a[1]}) for n, a in choices]
    rows += [(n, a, n - 1, a[0], 0) for n, a in choices if n]
    mdp = mk.MDP.from_rates(rows, lambda n, a: {"cost": n + {2: 0, 5: 6, 8: 20}[a[0]], "shut": a[1]}, interest=0.1)
    solution = mk.solve(mdp, criterion="average", minimize="cost", at_most={"shut": 0.02})
    assert solution.measures == pytest.approx({"cost": 7.737980895, "shut": 0.02})


def test_sensitivity_to_a_rate():
    def machine(rush=1.0):
        rows = [("up", "run", "down", 1, 0), ("down", "mend", "up", 1, 0), ("down", "rush", "up", rush, -2)]
        return mk.MDP.from_rates(rows, earning)

    # Mending earns 5, and rushing 8 rush / (1 + rush).
    assert list(mk.sensitivity(machine, "rush", between=(0.5, 4)).thresholds) == pytest.approx([5 / 3], rel=1e-3)
    with pytest.raises(mk.ModelError, match="vary 'interest'"):
        mk.sensitivity(machine(), action="rush")


@pytest.mark.parametrize("interest", [None, 0.01])
def test_stiff_rates(interest):
    rows = [(n, "wait", n + 1, 1e-3, 0) for n in range(5)]
    rows += [(n, "fix", -n, 1e3, -1) for n in range(1, 6)] + [(-n, "restart", 0, 1e6, -2 * n) for n in range(1, 6)]
    mdp = mk.MDP.from_rates(rows, lambda n, action: 5 - abs(n), interest)
    solution, truth = mk.solve(mdp), mk.solve(mdp, exact=True)
    assert abs(solution.values - truth.values).max() <= solution.error_bound < 1e-4


@pytest.mark.parametrize(("room", "every"), [(5, 0.5), (5, 1e4), (400, 0.1)])
def test_the_trace_is_in_units_of_time(room, every):
    solution = mk.solve(queue(room, 4, {5: 0}, start=0))
    generator = np.diag([4.0] * room, 1) + np.diag([5.0] * room, -1)
    generator -= np.diag(generator.sum(axis=1))
    assert solution.distribution(2, every=every)[2] == pytest.approx(expm(2 * every * generator)[0], abs=1e-9)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: mk.MDP.from_rates([("a", "x", "b", -1, 0)]), "State 'a', action 'x': a rate is -1"),
        (lambda: mk.MDP.from_rates([("a", "x", "b", 1)]), r"Row 1 must be \(state, action, next_state, rate, reward"),
        (lambda: mk.MDP.from_rates(MACHINE, interest=-1), "interest must be 0 or more"),
        (lambda: mk.MDP.from_rates(MACHINE).with_discount(0.9), "an interest, not a discount"),
        (lambda: mk.solve(mk.MDP.from_rates(MACHINE), horizon=3), "no horizon"),
        (lambda: mk.save(mk.MDP.from_rates(MACHINE), "rates.toml"), "cannot be saved"),
    ],
)
def test_refusals(act, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mk.ModelError, match=message):
        act()


@pytest.mark.parametrize(
    "text",
    [
        "state,action,next_state,rate,reward,running\nup,run,down,0.1,0,10\ndown,repair,up,2,-5,0\n",
        "State;Action;To;Rate (per h);Reward;Reward per hour\nup;run;down;0,1;0;10\ndown;repair;up;2;-5;\n",
        "state,action,next_state,rate,reward\nup,run,down,0.1,0\nup,run,up,1,10\ndown,repair,up,2,-5\n",
        "state,action,next_state,rate,running reward\nup,run,down,0.05,10\nup,run,down,0.05,10\ndown,repair,up,2,-10\n",
    ],
)
def test_a_rate_column(text, tmp_path, capsys):
    (path := tmp_path / "machine.csv").write_text(text)
    assert mk.solve(mk.load(path), exact=True).value("up") == Fraction(190, 21)
    assert mk.solve(mk.load(path, interest=0.05), exact=True).value("up") == Fraction(7800, 43)
    assert main(["solve", str(path)]) == main(["solve", str(path), "--set", "interest=0.05"]) == 0
    out = capsys.readouterr().out
    assert "average reward per unit of time" in out
    assert "at interest 0.05" in out


def test_a_bad_rate_names_its_row(tmp_path):
    (path := tmp_path / "m.csv").write_text("state,action,next_state,rate,cost\na,x,b,1,0\nb,x,a,-2,0\n")
    with pytest.raises(mk.ModelError, match="Row 3: State 'b'"):
        mk.load(path)
    path.write_text("state,action,next_state,rate,running cost\na,x,b,1,0\na,x,c,2,1\n")
    with pytest.raises(mk.ModelError, match="Rows 2, 3: the running cost is for each unit of time"):
        mk.load(path)
    path.write_text("stage,state,action,next_state,rate,cost\n1,a,x,b,1,0\n2,a,x,b,2,0\n")
    with pytest.raises(mk.ModelError, match="rates cannot have stages"):
        mk.load(path)


@pytest.mark.parametrize(("kind", "action"), [("cost", "cheap"), ("reward", "dear")])
def test_a_column_with_its_own_heading_keeps_its_sense(tmp_path, kind, action):
    (path := tmp_path / "m.csv").write_text("s,a,sp,rate,Outlay\na,cheap,b,1,20\na,dear,b,1,100\n")
    assert mk.solve(mk.load(path, columns={kind: "Outlay"})).action("a") == action


@pytest.mark.parametrize("row", ["Down,mend", "donw,mend", "down.,mend", "ｄｏｗｎ,mend", "down,Rush"])
def test_a_mistyped_label_is_refused(tmp_path, row):
    text = f"state,action,next_state,rate,cost\nup,run,down,1,0\ndown,rush,up,2,9\n{row},up,1,3\n"
    (path := tmp_path / "m.csv").write_text(text, "utf-8")
    with pytest.raises(mk.ModelError, match=r"Row 4: the (state .* is never reached|action 'Rush' looks like)"):
        mk.load(path)
