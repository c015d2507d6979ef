from fractions import Fraction as F

import numpy as np
import pytest
from worked.reading import assert_shows, lines_of

import mdpkit as mk
from mdpkit.descent import Descent, Function, LeastSquares, Quadratic
from mdpkit.render.explanation import explain_backup

COURIER = mk.example("courier")
EPISODES = ["d up b up a right M", "d up b left b up a right M"]


def test_in_place_sweeps_use_the_newest_values():
    # b sees V(a) = 39/50 at once: -1/10 + 18/25 * 39/50.
    assert_shows(
        mk.explain(COURIER, sweeps=1, in_place=True, exact=True), "b 577/1250 ... 577/1250 up", "1 39/50 577/1250 ..."
    )


def test_costs_are_minimised_and_shown_as_costs():
    rows = [("s", "cheap", "s", 1, 1), ("s", "dear", "end", 1, 3)]
    mdp = mk.MDP.from_transitions(rows, 0.9, minimize=True)
    assert_shows(
        mk.explain(mdp), "V_k(s) = min_a Q_k(s, a)", "s 1.0000 3.0000 1.0000 cheap", "s 3.7000 3.0000 3.0000 dear"
    )
    assert_shows(
        mk.explain(mdp, values={"s": 10}),
        "= 1.0000 + 0.9000 × 10.0000 = 10.0000",
        "V(s) = min(10.0000, 3.0000) = 3.0000",
    )
    assert_shows(mk.explain(mdp, policy="cheap"), "s 10.0000 3.0000 cheap 10.0000 dear")
    assert_shows(mk.explain(mdp, episodes=["s cheap s dear end"], alpha=0.5), "s 0.5000 1.5000 cheap dear")


def test_other_criteria():
    assert_shows(mk.explain(mk.example("bush-taxi"), criterion="average", exact=True), "V wait ... 18/11 ... leave")
    assert_shows(mk.explain(mk.example("bush-taxi"), criterion="total"), "V wait ∞ ∞ ...")


def test_a_backup_of_the_average_optimum_starts_from_its_bias():
    key = mk.explain(mk.example("bush-taxi"), values="optimum", criterion="average")
    assert_shows(key, "The values Q(s, a) after one backup", "V wait ... leave", "B work ... work")


def test_a_start_that_mixes_infinities_has_no_value():
    mdp = mk.MDP.from_transitions([("u", "go", "u", 1, 1), ("d", "go", "d", 1, -1)], 1, start={"u": 0.25, "d": 0.75})
    assert_shows(mk.explain(mdp, "optimum"), "... P(u) = 0.25, ...", "... the optimal value is undefined.")


def test_a_statement_gives_the_start_and_the_way_out():
    statement = " ".join(lines_of(mk.explain(mk.example("four-by-three", start=(2, 0)), blank=True)))
    assert "The only action in such a cell is “exit”" in statement
    assert "The start is (2, 0)." in statement


def test_a_policy_and_its_kind_of_sweep_are_stated():
    reaching = mk.explain(COURIER.with_start("a"), target="H", policy="down", exact=True)
    # It leaves a for M with 1/10 and for b with 8/10, and from b it is sure to fall.
    assert_shows(reaching, "c 0 1 0 0", "... this policy reaches H with probability 8/9.")
    assert_shows(mk.explain(COURIER, policy="uniform", sweeps=1, in_place=True), "Sweeps are in place: ...")


def test_policy_iteration_says_when_it_must_leave_a_policy_that_never_ends():
    key = mk.explain(mk.example("four-by-three"), policy="left")
    assert_shows(
        key,
        "From some states this policy never ends, ...",
        "(0, 0) ... right 0.8116 right",
        "... so it is optimal. ...",
    )


def test_a_random_policy_is_evaluated():
    key = mk.explain(mk.example("bush-taxi"), policy={"V": {"wait": "1/3", "leave": "2/3"}, "B": "return"}, exact=True)
    assert_shows(key, "V wait 1/3", "V^π(V) = 1/3 + 9/25 V^π(V) + 27/50 V^π(B)", "V 905/231")


def test_a_solution_is_explained_as_what_it_is():
    taxi = mk.example("bush-taxi")
    assert_shows(mk.explain(mk.evaluate(taxi, {"V": "wait", "B": "return"})), "Policy evaluation", "B 9.5000")
    assert_shows(mk.explain(mk.solve(taxi, horizon=2)), "... at horizon 2", "V wait 1.9000 1.9000 wait")
    with pytest.raises(mk.ModelError, match="final values of 0"):
        mk.explain(mk.solve(taxi, horizon=2, final_values={"V": 5, "B": 0}))


def test_sarsa_looks_at_the_action_taken_next():
    key = mk.explain(COURIER, "sarsa", episodes=EPISODES, alpha=0.5, exact=True)
    assert_shows(key, "2 4 d up -1/10 b 0 -1/10 -1/20 -3/40", "5 b left -1/10 b -1/20 -29/200 0 -29/400")


def test_monte_carlo_averages_first_visits():
    episodes = ["b left b left b up a right M", "b left b up a right M"]
    key = mk.explain(COURIER, "monte-carlo", episodes=episodes)
    assert_shows(
        key,
        "1 1 b left -0.1 b 0.4580 1 0.0000 0.4580",
        "2 b left -0.1 b – – – –",
        "2 5 b left -0.1 b 0.6200 0.5 0.4580 0.5390",
    )


def test_episodes_need_no_model():
    episodes = [[("x", "go", 2, "y"), ("y", "stop", 4, "end")], [("x", "go", 2, "y"), ("y", "stop", 4, "end")]]
    key = mk.explain(episodes=episodes, alpha=0.5, discount=0.5, epsilon=0.2)
    assert_shows(key, "x 2.0000 0.0000 go", "y 0.0000 3.0000 stop", "x 0.9000 0.1000")


def test_plans_need_no_model():
    key = mk.explain(plans={"A": [0, 3, 0], "B": [1, 0, 2], "C": [-1]}, discounts=[0.5], exact=True)
    assert_shows(key, "1/2 3/2 3/2 -1 A, B", "0 < γ < 1/2 B", "1/2 < γ < 1 A")


def test_a_decision_of_three_outcomes_with_costs():
    decision = mk.Decision({"a": [1, 5, 9], "b": [4, 4, 4]}, {"x": 0.5, "y": 0.25, "z": 0.25}, minimize=True)
    assert_shows(
        mk.explain(decision), "Best choice: a, b, ...", "0.0000 < p < 0.5000 b", "EVPI = 4.0000 - 2.5000 = 1.5000"
    )


def test_descents_of_every_kind():
    line = Descent(LeastSquares([(0, 1), (1, 3), (2, 5)], intercept=True), 0.1)
    assert_shows(mk.explain(line), "f(x) = w₁ x + w₂", "w* = (2.0000, 1.0000)", "... 0 < η < 2/4.7749 = 0.4189. ...")
    assert_shows(mk.explain(Descent(Quadratic([[1, 0], [0, -1]]), 0.1, [1, 1])), "J has no minimum: ...")
    quartic = Descent(Function(lambda w: w**4, lambda w: 4 * w**3), 0.1, start=1, steps=1)
    assert_shows(mk.explain(quartic), "1 0.6000 0.8640 0.1296")
    assert_shows(
        mk.explain(Descent(Quadratic([[1]]), 50.5, 1, steps=200)), "200 1.0000×10⁴⁰⁰ 2.0000×10⁴⁰⁰ 1.0000×10⁸⁰⁰"
    )


def test_a_large_model_needs_its_states_named():
    maze = mk.grid((40, 40), 0.8, -1, {(0, 0): 0}, discount=0.9)
    with pytest.raises(mk.ModelError, match=r"1,600 states.*--states 0,1 0,2"):
        mk.explain(maze)
    key = mk.explain(maze, states=["0,1", (5, 5)])
    assert_shows(
        key, f"(0, 1) ... {mk.solve(maze).value((0, 1)):.4f} left", "This model is worked in floating point. ..."
    )
    assert not any(line.startswith("(0, 2)") for line in lines_of(key))


def test_a_small_model_whose_fractions_would_be_huge_is_worked_in_floats():
    moves = np.random.default_rng(0).dirichlet(np.ones(30), (2, 30))
    mdp = mk.MDP.from_arrays(moves, np.arange(60.0).reshape(30, 2) % 7, discount=0.9)
    assert_shows(
        mk.explain(mdp, "optimum"), f"0 ... {mk.solve(mdp).value(0):.4f} 1", "This model is worked in floating ..."
    )
    assert not mk.sensitivity(mdp, action=0, most=1).exact


def test_one_backup_alone():
    backup = explain_backup(COURIER, "c", np.array([0, 0, 0.5, 0.25, -np.inf, 0]), lang="fr")
    assert_shows(
        backup, "= 0,7800 + 0,0900 V(b) + 0,0900 V(c)", "= 0,7800 + 0,0900 × 0,5000 + 0,0900 × 0,2500 = 0,8475"
    )
    assert lines_of(backup)[0].startswith("Q(s, a) =")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"show": "optimun"}, "Did you mean 'optimum'"),
        ({"sweep": 4}, "Did you mean 'sweeps'"),
        ({"alpha": 0.5}, "belongs to: .*updates"),
        ({"show": "backup"}, "needs `values`"),
        ({"show": "gradient"}, "belongs to a gradient descent"),
        ({"values": {"M": 1}}, "'M' is terminal"),
        ({"values": [1, 2]}, "2 values for 4 states"),
        ({"sweeps": 10**6}, "at most 1,000"),
        ({"policy": {"a": "jump"}}, "no action 'jump'"),
        ({"episodes": ["a right H"], "alpha": 1}, "Episode 1, transition 1: .* never leads from 'a' to 'H'"),
        ({"policy": {"a": "up"}}, "no action for state 'b'"),
        ({"episodes": EPISODES}, "alpha"),
        ({"tolerance": 0}, "tolerance must be above"),
        ({"tolerance": F(1, 100), "stop": "value-bound", "criterion": "total"}, "discount below 1"),
        ({"states": ["M"]}, "all terminal"),
        ({"lang": "de"}, "Choose from: en, fr, zh, ja"),
        ({"horizon": "long"}, "horizon must be a whole number"),
        ({"parameter": "step_reward", "horizon": 2}, "no sensitivity over a finite horizon"),
        ({"target": "M", "horizon": 2}, "with no horizon"),
        ({"digits": 99}, "at most 30"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.explain(COURIER, **options)
