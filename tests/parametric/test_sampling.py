import math

import pytest

import mdpkit as mk
from mdpkit.parametric.rewards import Walk
from mdpkit.parametric.sampling import of_probability


def gamble(p=0.3, prize=10, discount=0.9):
    """The gamble is best from p * prize = 4 up."""
    rows = [("s", "safe", "end", 1, 4), ("s", "gamble", "won", p, prize), ("s", "gamble", "end", 1 - p, 0)]
    return mk.MDP.from_transitions(rows, discount)


@pytest.mark.parametrize(
    "result",
    [
        lambda: mk.sensitivity(gamble, "p"),
        lambda: mk.sensitivity(lambda chance: gamble(chance), between=(0.1, 0.9)),
        lambda: mk.sensitivity(gamble(), "probability", state="s", action="gamble", next_state="won"),
    ],
)
def test_the_threshold_of_a_probability(result):
    found = result()
    (threshold,) = found.thresholds
    assert abs(threshold - 0.4) <= found.precision <= 1e-7
    assert (found.policy(0.2), found.policy(0.8)) == ({"s": "safe"}, {"s": "gamble"})
    assert "bisection" in repr(mk.explain(found))


def test_a_varied_model_is_read_only_like_any_other():
    """Otherwise the solver's kernels are all compiled again, for arrays that can be written."""
    _, build = of_probability(gamble(), {"next_state": "won"})
    assert not any(array.flags.writeable for array in build(0.5).table)


def test_a_reward_of_a_function_is_still_exact():
    assert str(*mk.sensitivity(gamble, "prize").thresholds) == "40/3"


def test_a_policy_that_returns():
    found = mk.sensitivity(lambda x: gamble(0.4 + 0.3 * math.sin(x)), between=(1, 10))
    assert found.thresholds == pytest.approx([math.pi, 2 * math.pi, 3 * math.pi], abs=found.precision)
    assert found.spacing == 9 / 64


def test_a_whole_parameter_changes_after_its_threshold():
    found = mk.sensitivity(lambda tries=1: gamble(1 - math.prod(0.9 for _ in range(tries))), between=(1, 12))
    assert (found.thresholds, found.policy(4), found.policy(5)) == ([4], {"s": "safe"}, {"s": "gamble"})


def test_each_range_of_a_grids_success_holds_its_policy():
    mdp = mk.example("twelve-cells")
    found = mk.sensitivity(mdp, "success", between=(0.3, 1))
    assert found.thresholds
    for interval in found.intervals:
        for share in (0.01, 0.99):
            solution = mk.solve(mdp.with_parameters(success=interval.low + share * (interval.high - interval.low)))
            assert solution.best_rows[interval.rows[~mdp.table.terminal]].all()


def test_a_parameter_that_changes_the_states_is_refused():
    def line(length=2.0):
        return mk.MDP.from_transitions([(state, "on", state + 1, 1, 1) for state in range(int(length))], 0.9)

    with pytest.raises(mk.ModelError, match="other states or actions"):
        mk.sensitivity(line, between=(1, 5))


def test_a_reward_is_sampled_where_rounding_defeats_the_walk(monkeypatch):
    def give_up(self, at):
        raise mk.ConvergenceError

    monkeypatch.setattr(Walk, "_optimise", give_up)
    found = mk.sensitivity(gamble(), action="safe", exact=False)
    assert found.thresholds == pytest.approx([3], abs=found.precision)
    assert found.spacing
    assert not found.complete
