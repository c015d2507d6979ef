"""Learning from given episodes, against well-known exercises and against the book's rules written out here."""

import json
from fractions import Fraction as F
from math import log, sqrt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.cli import main
from mdpkit.learning.replay import replay
from mdpkit.words import LANGUAGES

EAST = [("C", "east", -1, "D"), ("D", "exit", 10, "x")]
CROSS = [  # four walks through a cross of five cells
    [("B", "east", -1, "C"), *EAST],
    [("B", "east", -1, "C"), *EAST],
    [("E", "north", -1, "C"), *EAST],
    [("E", "north", -1, "C"), ("C", "east", -1, "A"), ("A", "exit", -10, "x")],
]
PREDICTOR = [[("A", 0, "B"), ("B", 0, "end")], *[[("B", 1, "end")]] * 6, [("B", 0, "end")]]  # Sutton and Barto, 6.4
PULLS = [[1, -1], [2, 1], [2, -2], [2, 2], [3, 0]]  # their exercise 2.2
LOOPS = [[("s", "a", 1, "t"), ("t", "b", 2, "s"), ("s", "a", -3, "t"), ("t", "a", 4, "end")]] * 2
FEATURES = {"s": {"a": [1, 2], "b": [0, 1]}, "t": {"a": [1, 0], "b": [-1, 1]}}
RULE_OPTIONS = {"epsilon": 0.2, "n": 2, "trace_decay": 0.5, "planning": 2}
RULES = ["q-learning", "sarsa", "monte-carlo", "expected-sarsa", "double-q-learning", "n-step-sarsa", "sarsa-lambda"]
TOPICS = [*RULES, "dyna-q", "td", "batch-td", "direct-evaluation", "estimated-optimum"]


def answers(show, model=None, **options):
    return {answer.item.name: answer.item.answer for answer in mk.explain(model, show, **options).document.answers}


def test_direct_evaluation_averages_returns():
    found = answers("direct-evaluation", episodes=CROSS, discount=1)
    assert [found[f"V^MC({state})"] for state in "ABCDE"] == [-10, 8, 4, 10, -2]
    first, every = (answers("direct-evaluation", episodes=LOOPS, discount=0.5, visits=v) for v in ("first", "every"))
    assert (first["V^MC(s)"], every["V^MC(s)"]) == (F(7, 4), (F(7, 4) - 1) / 2)


def test_td_bootstraps_from_a_state_that_has_only_an_initial_value():
    episode = [("B", "east", -2, "C"), ("C", "east", -2, "D")]
    given = {"episodes": [episode], "discount": 1, "alpha": 0.5, "initial": {"D": 8}}
    assert [answers("td", **given)[f"V^TD({state})"] for state in "BCD"] == [-1, 3, 8]
    assert [answers("batch-td", **given)[f"V^batch({state})"] for state in "BC"] == [4, 6]
    with pytest.raises(mk.ModelError, match="stops in 'D'"):
        answers("direct-evaluation", **given)


def test_td_on_the_random_walk_changes_only_the_state_beside_the_end():
    walk = mk.example("random-walk")
    (end,) = (state for state, *_ in walk.outcomes("A", *walk.actions("A")) if state != "B")
    found = answers("td", walk, episodes=[[("C", 0, "B"), ("B", 0, "A"), ("A", 0, end)]], alpha=0.1, initial=0.5)
    assert [found[f"V^TD({state})"] for state in "ABCDE"] == [F(9, 20), *[F(1, 2)] * 4]


def test_batch_td_and_monte_carlo_disagree_as_in_the_book():
    found = answers(["direct-evaluation", "batch-td"], episodes=PREDICTOR, discount=1, alpha=0.1, passes=20)
    assert [found[name] for name in ("V^MC(A)", "V^MC(B)", "V^batch(A)", "V^batch(B)")] == [0, *[F(3, 4)] * 3]
    assert [found[f"V_{k}^batch({state})"] for k in (1, 2) for state in "AB"] == [0, F(3, 5), F(3, 50), F(18, 25)]
    assert found["V_20^batch(B)"] == pytest.approx(0.75)


def test_a_model_is_estimated_and_solved():
    found = answers(["estimated-model", "estimated-optimum"], episodes=CROSS, discount=1)
    names = "N(C, east)", "P(C, east, D)", "P(C, east, A)", "R(D, exit, x)", "V*(B)", "V*(E)"
    assert [found[name] for name in names] == [4, F(3, 4), F(1, 4), 10, 3, 3]


def test_approximate_q_learning_moves_each_weight_by_its_feature():
    found = answers(None, episodes=[LOOPS[0][:1]], discount=0.5, alpha=0.1, features=FEATURES, weights=[1, 3])
    error = 1 + F(1, 2) * max(1, 2) - 7
    assert [found[name] for name in ("δ_1", "w_1(1)", "w_2(1)")] == [error, 1 + error / 10, 3 + error / 5]
    assert (found["Q(t, b)"], found["π(t)"]) == (F(3, 2), ("b",))


@pytest.mark.parametrize("minimize", [False, True])
def test_one_feature_for_each_pair_is_tabular_q_learning(minimize):
    pairs = [(state, action) for state in "st" for action in "ab"]
    model = mk.MDP.from_transitions([(*pair, "end", 1, 0) for pair in pairs], 0.9, minimize=minimize)
    features = {s: {a: [int((s, a) == pair) for pair in pairs] for a in "ab"} for s in "st"}
    linear = answers("approximate-q-learning", model, episodes=LOOPS, alpha=0.5, features=features)
    table = answers("learned", model, episodes=LOOPS, alpha=0.5)
    assert table.items() <= linear.items()


def test_a_bandit_s_estimates_exploration_and_bounds():
    key = mk.explain(pulls=PULLS, arms=4, epsilon=0.1, confidence=2)
    found = answers(None, pulls=PULLS, arms=4, epsilon=0.1, confidence=2)
    assert "exploration, at: t = 4, 5." in str(key)
    assert [found[f"Q({arm})"] for arm in range(1, 5)] == [-1, F(1, 3), 0, 0]
    assert (found["P(2)"], found["UCB"]) == (F(37, 40), (4,))
    assert found["U(2)"] == pytest.approx(1 / 3 + 2 * sqrt(log(5) / 3))
    assert answers(None, pulls=PULLS, alpha=0.5, initial={2: 4})["Q(2)"] == F(9, 8)


STEP = st.tuples(st.sampled_from("st"), st.sampled_from("ab"), st.integers(-3, 3))
ALPHA, GAMMA = F(1, 2), F(1, 4)


def by_the_book(rule, episodes):
    """The final table."""
    q = {(state, action): F(1) for state in "st" for action in "ab"}
    double, turn = [dict(q), dict(q)], 0
    for episode in episodes:
        traces, taken = dict.fromkeys(q, 0), [step[:2] for step in episode]
        for time, (state, action, reward, to) in enumerate(episode):
            pair, ahead = (state, action), [q.get((to, each), 0) for each in "ab"]
            if rule == "expected-sarsa":
                q[pair] += ALPHA * (reward + GAMMA * (F(4, 5) * max(ahead) + F(1, 10) * sum(ahead)) - q[pair])
            elif rule == "n-step-sarsa":
                target = sum(GAMMA**k * step[2] for k, step in enumerate(episode[time : time + 2]))
                q[pair] += ALPHA * (target + (GAMMA**2 * q[taken[time + 2]] if taken[time + 2 :] else 0) - q[pair])
            elif rule == "sarsa-lambda":
                error = reward + (GAMMA * q[taken[time + 1]] if to != "end" else 0) - q[pair]
                traces = {each: trace * GAMMA / 2 + (each == pair) for each, trace in traces.items()}
                q = {each: q[each] + ALPHA * error * traces[each] for each in q}
            else:
                own, other, turn = double[turn], double[1 - turn], 1 - turn
                best = max("ab", key=lambda each: own.get((to, each), 0))
                own[pair] += ALPHA * (reward + GAMMA * other.get((to, best), 0) - own[pair])
                q = {each: (own[each] + other[each]) / 2 for each in q}
    return list(q.values())


@pytest.mark.parametrize("rule", RULES[3:])
@settings(max_examples=25)
@given(paths=st.lists(st.lists(STEP, min_size=1, max_size=6), min_size=1, max_size=3), sign=st.sampled_from([1, -1]))
def test_a_replay_is_the_book_s_rule(rule, paths, sign):
    episodes = [[(*step, to[0]) for step, to in zip(path, [*path[1:], ["end"]], strict=True)] for path in paths]
    model = mk.MDP.from_transitions([(s, a, "end", 1, 0) for s in "st" for a in "ab"], GAMMA, minimize=sign < 0)
    signed = [[(s, a, sign * r, to) for s, a, r, to in episode] for episode in episodes]
    *_, last = made = list(replay(model, signed, rule, alpha=ALPHA, initial=sign, **RULE_OPTIONS))
    assert list(sign * last.q) == by_the_book(rule, episodes)
    for update in made:
        rewards = sum(GAMMA**k * reward for k, reward in enumerate(update.rewards))
        assert update.target == rewards + GAMMA ** len(update.rewards) * update.ahead


def test_dyna_q_is_q_learning_on_the_steps_that_it_shows():
    given = {"discount": 0.9, "alpha": 0.5}
    dyna = mk.explain(None, "dyna-q", episodes=LOOPS, planning=2, **given).updates()
    shown = [[(each["state"], each["action"], F(each["reward"]), each["next_state"])] for each in dyna]
    assert [each["number"] for each in dyna[:4]] == ["1", "1a", "1b", "2"]
    again = mk.explain(None, "q-learning", episodes=shown, **given).updates()
    assert [each["after"] for each in dyna] == pytest.approx([each["after"] for each in again])


LOOP_OPTIONS = {"episodes": LOOPS, "discount": 0.9, "alpha": 0.5, "initial": 1, **RULE_OPTIONS}
EVERY_KIND = [
    *((topic, LOOP_OPTIONS) for topic in TOPICS),
    ("estimated-model", {"episodes": CROSS}),
    ("approximate-q-learning", {**LOOP_OPTIONS, "features": FEATURES}),
    ("bandit", {"pulls": PULLS, "epsilon": 0.1, "confidence": 2}),
]


@pytest.mark.parametrize(("topic", "options"), EVERY_KIND)
def test_every_topic_can_be_marked_and_printed(topic, options):
    key = mk.explain(None, topic, **options)
    followed = [answer.item for answer in key.document.answers if answer.item.follows]
    assert followed
    for item in followed:
        assert item.follows(lambda earlier: earlier.answer) == item.answer, item.name
    assert any(item.follows(lambda earlier: earlier.answer * 2 + 1) != item.answer for item in followed)
    assert len({mk.explain(None, topic, lang=lang, blank=True, **options).render("latex") for lang in LANGUAGES}) == 4


def test_a_replay_s_table_is_data(capsys):
    key = mk.explain("courier-q-learning")
    rows = [each for each in key.updates() if each["question"] == "4.1"]
    assert [each["after"] for each in rows] == [-0.04, -0.04, 0.4, -0.04, 0.4, -0.4, -0.064, 0.08, 0.64]
    assert {"state": "b", "action": "right", "next_value": 0.4, "target": 0.26}.items() <= rows[7].items()
    assert key.worksheet().updates() == []
    command = ["explain", "courier", "--show", "n-step-sarsa", "--episode", "b right c up M", "--alpha", "0.5"]
    assert main([*command, "--n", "2", "--format", "json"]) == 0
    assert [each["after"] for each in json.loads(capsys.readouterr().out)["updates"]] == [0.4, 0.5]


@pytest.mark.parametrize(
    ("topic", "options", "message"),
    [
        ("expected-sarsa", {}, "needs `epsilon`"),
        ("double-q-learning", {"tables": "A C"}, "table"),
        ("dyna-q", {"planning": 27}, "at most 26"),
        ("td", {"initial": {"s": {"a": 1}}}, "table of {state: value}"),
        ("approximate-q-learning", {"features": {"s": FEATURES["s"]}}, "State 't'.*not given"),
        ("approximate-q-learning", {"features": FEATURES, "weights": [1, 2, 3]}, "3 weights for 2 features"),
        ("approximate-q-learning", {"features": FEATURES | {"s": {"a": [1]}}}, "as many features"),
    ],
)
def test_a_mistake_in_the_options_is_named(topic, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.explain(None, topic, episodes=LOOPS, discount=0.9, alpha=0.5, **options)


@pytest.mark.parametrize(("options", "message"), [({"pulls": [1, 2]}, "arm, reward"), ({"arms": 2}, "no arm 3")])
def test_a_mistake_in_the_pulls_is_named(options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.explain(**{"pulls": PULLS} | options)
