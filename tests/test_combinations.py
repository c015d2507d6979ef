"""Rates, stages, labels, measures and randomised policies, used together."""

import pickle

import pytest
from matplotlib.figure import Figure

import mdpkit as mk
from mdpkit.cli import main
from mdpkit.distributed import Builder

# Waiting takes a mean time of 1/2, and pays 3 at its end.
JUMPS = [("wait", "stay", "done", 2, 3)]
CHOICE = [("s", "safe", "s", 1, {"gain": 1}), ("s", "bold", "s", 1, {"gain": 3, "risk": 1})]


def waiting(interest=None):
    return mk.MDP.from_rates(JUMPS, interest=interest, start="wait").with_labels(goal="done")


def choice(stage=None):
    return mk.MDP.from_transitions(CHOICE, 0.5).with_objective(maximize="gain")


@pytest.mark.parametrize("interest", [None, 0.1])
def test_reaching_in_a_model_of_rates_keeps_its_labels_and_its_time(interest):
    solution = mk.solve(waiting(interest), reach="goal")
    assert (solution.start_value, solution.expected_steps()) == pytest.approx((1, 0.5))


def test_labels_outlast_every_rebuilding():
    rates, staged = waiting(), mk.MDP.from_stages(2, choice).with_labels(goal="s")
    rebuilt = rates.with_parameters(interest=1), rates.with_terminal("wait"), mk.solve(rates, exact=True).mdp
    assert [list(mdp.labels) for mdp in (*rebuilt, staged.with_left(1))] == [["goal"]] * 4


@pytest.mark.parametrize(("interest", "value"), [(None, 3), (1, 2)])
def test_the_arrays_of_a_model_of_rates_have_its_values(interest, value):
    rates = waiting(interest)
    ticks = mk.MDP.from_arrays(*rates.to_arrays(), rates.discount, layout="ass")
    assert mk.solve(ticks).value(0) == pytest.approx(value)


def test_what_would_depend_on_the_clock_is_refused():
    rates = waiting(interest=1)
    with pytest.raises(mk.ModelError, match="not one of rates"):
        mk.solve(rates, logit=1)
    with pytest.raises(mk.ModelError, match="rewards from its rows"):
        rates.with_rewards([1])
    for use in mk.learn, lambda mdp, **options: mk.rollout(mdp, "uniform", **options):
        with pytest.raises(mk.ModelError, match="interest, not a discount"):
            use(rates, discount=0.5)


def test_what_is_learned_on_a_model_of_rates_is_compared_with_its_true_values():
    rates = waiting(interest=1)
    assert mk.learn(rates, steps=100, seed=0).assess().optimum == pytest.approx(2)
    ax = mk.plot(mk.predict(rates, "uniform", steps=100, seed=0), ax=Figure().subplots())
    assert ax.lines[-1].get_ydata().tolist() == pytest.approx([2])


def test_a_model_of_rates_says_that_it_shows_ticks():
    note = f"a tick of a clock with rate {float(waiting().clock):g}"
    assert note in mk.plot(waiting(), ax=Figure().subplots()).texts[-1].get_text()
    assert note in waiting()._repr_html_()
    average = mk.plot(mk.solve(waiting(), criterion="average"), ax=Figure().subplots())
    assert "reward per unit of time" in average.texts[-2].get_text()


def test_a_model_of_rates_is_not_played(tmp_path, capsys):
    (path := tmp_path / "rates.csv").write_text("state,action,next_state,rate,reward\nup,run,down,2,1\n")
    assert main(["play", str(path)])
    assert "model of rates" in capsys.readouterr().err


def test_stages_with_different_objectives_are_refused():
    with pytest.raises(mk.ModelError, match="Stage 1: It has the objective"):
        mk.solve(mk.MDP.from_stages([choice(), choice().with_objective(minimize="risk")]))


def test_stages_are_not_split_over_ranks_as_if_all_were_the_first():
    with pytest.raises(mk.ModelError, match="changes with the stage"):
        Builder.from_dynamics(mk.MDP.from_stages(2, choice))


def test_a_logit_solution_by_stage_can_be_pickled():
    solution = mk.solve(mk.MDP.from_stages(2, choice), logit=1)
    assert pickle.loads(pickle.dumps(solution)).at(1).probabilities("s") == solution.at(1).probabilities("s")


def test_the_frame_of_a_randomised_optimum_has_its_probabilities():
    solution = mk.solve(choice(), at_most={"risk": 0.5})
    for frame in solution.to_frame(), solution.to_frame(q=True):
        assert dict(zip(frame.action, frame.probability, strict=True)) == pytest.approx({"safe": 0.75, "bold": 0.25})


def test_a_long_narrow_heatmap_speaks_of_no_stripes():
    rows = [((side, n), "stay", (side, n), 1, n) for side in range(2) for n in range(600)]
    ax = Figure().subplots()
    mk.plot(mk.solve(mk.MDP.from_transitions(rows, 0.5)), "values", ax=ax)
    assert ax.get_xlabel() == "coordinate 1"


def test_saving_a_table_says_that_it_drops_labels(tmp_path):
    with pytest.warns(UserWarning, match="does not keep the labels 'goal'"):
        mk.save(choice().with_labels(goal="s"), tmp_path / "model.csv")
