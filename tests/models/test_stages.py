"""Models by stage, against plain backward induction."""

import pickle
import random
import weakref
from fractions import Fraction

import pytest

import mdpkit as mk

STATES = "abc"


def random_rows(seed):
    """States come in another order, and have other actions, in each stage."""
    rng, rows = random.Random(seed), []
    for state in rng.sample(STATES, 3):
        for action in rng.sample("xyz", rng.randint(1, 3)):
            chance = Fraction(rng.randint(1, 9), 10)
            targets = zip(rng.sample([*STATES, "gone"], 2), (chance, 1 - chance), strict=True)
            rows += [(state, action, target, p, rng.randint(-9, 9)) for target, p in targets]
    return rows


def stage_model(rows, **options):
    return mk.MDP.from_transitions(rows, states=[*dict.fromkeys(row[0] for row in rows), "gone"], **options)


def backward_induction(stages, final, discount, combine=max):
    values = [dict.fromkeys([*STATES, "gone"], 0) | final]
    for rows in reversed(stages):
        q = {state: {} for state in STATES}
        for state, action, target, p, reward in rows:
            q[state][action] = q[state].get(action, 0) + p * (reward + discount * values[-1][target])
        values.append({state: combine(q[state].values()) for state in STATES} | {"gone": 0})
    return values


@pytest.mark.parametrize("seed", range(8))
def test_every_stage_agrees_with_backward_induction(seed):
    stages, final, discount = [random_rows(10 * seed + t) for t in range(4)], {"a": 7}, Fraction(9, 10)
    models = [stage_model(rows, discount=discount, minimize=seed % 2 == 1) for rows in stages]
    mdp = mk.MDP.from_stages(*([models] if seed < 4 else [4, models.__getitem__]), final_values=final, start="b")
    truth = backward_induction(stages, final, discount, min if seed % 2 else max)
    exact, rounded = mk.solve(mdp, exact=True), mk.solve(mdp)
    for left in range(5):
        assert exact.at(left).by_state(exact.at(left).values) == truth[left]
        assert abs(rounded.at(left).values - exact.at(left).values).max() <= rounded.at(left).error_bound
    assert exact.at(2).q("a")[exact.at(2).action("a")] == truth[2]["a"]
    assert mk.evaluate(mdp, exact, exact=True).start_value == truth[4]["b"]

    uniform = mk.evaluate(mdp, "uniform", exact=True)
    assert uniform.start_value == backward_induction(stages, final, discount, lambda q: sum(q) / len(q))[4]["b"]
    for solution in (exact, uniform):
        trace, earned = solution.distribution(), 0
        for time, rows in enumerate(stages):
            where, now = solution.by_state(trace[time]), solution.at(4 - time)
            earned += discount**time * sum(
                where[s] * now.action_probabilities(s).get(a, 0) * p * r for s, a, _, p, r in rows
            )
        assert earned + discount**4 * 7 * solution.by_state(trace[4])["a"] == solution.start_value
        played = solution.simulate(300, seed=1, trajectories=True)
        assert abs(played.mean - solution.start_value) < 1.5 * (played.interval[1] - played.interval[0])
        for episode in played.trajectories[:20]:
            for rows, (state, action, reward, target) in zip(stages, episode, strict=False):
                assert (state, action, target, reward) in [(*row[:3], row[4]) for row in rows]


def test_a_function_is_held_one_stage_at_a_time():
    built = []

    def stage(time):
        assert sum(each() is not None for each in built) <= 4
        model = mk.MDP.from_transitions([("a", "x", "a", 1, time)])
        built.append(weakref.ref(model.table.rewards))
        return model

    solution = mk.solve(mk.MDP.from_stages(30, stage))
    assert solution.value("a") == pytest.approx(sum(range(30)))
    assert solution.distribution().shape == (31, 1)


def test_refusals(tmp_path):
    first, other = (mk.MDP.from_transitions([(state, "x", state, 1, 1)]) for state in "ab")
    with pytest.raises(mk.ModelError, match="Stage 0 leads to the state 'a', which stage 1 does not have"):
        mk.MDP.from_stages([first, other])
    with pytest.raises(mk.ModelError, match="Stage 'old': The first stage lacks its state 'b'"):
        mk.solve(mk.MDP.from_stages(["young", "old"], {"young": first, "old": other}.get))
    with pytest.raises(mk.ModelError, match=r"Stage 1: It has the discount 0\.5"):
        mk.solve(mk.MDP.from_stages([first, first.with_discount(0.5)]))
    mdp = mk.MDP.from_stages([first, first])
    with pytest.raises(mk.ModelError, match="has 2 stages"):
        mk.solve(mdp, horizon=3)
    for use in (
        mk.sensitivity,
        mk.explain,
        mk.to_gymnasium,
        mk.MDP.to_arrays,
        mk.learn,
    ):
        with pytest.raises(mk.ModelError, match="changes with the stage"):
            use(mdp)
    with pytest.raises(mk.ModelError, match=r"by stage cannot be saved.* a table with a column stage"):
        mk.save(mdp, tmp_path / "m.csv")


def test_a_limit_is_met_in_the_stage_where_that_costs_least():
    def stage(price):
        return mk.MDP.from_transitions(
            [("s", "wait", "s", 1, {"cost": 0, "qaly": 0}), ("s", "treat", "s", 1, {"cost": price, "qaly": 1})]
        )

    mdp = mk.MDP.from_stages([4, 1, 2], stage)
    corners = mk.frontier(mdp, minimize="cost", maximize="qaly", exact=True)
    assert [tuple(corner.measures.values()) for corner in corners] == [(0, 0), (1, 1), (3, 2), (7, 3)]
    solution = pickle.loads(pickle.dumps(mk.solve(mk.MDP.from_stages([stage(4), stage(1)]), maximize="qaly")))
    assert solution.at(1).measures == pytest.approx({"cost": 1, "qaly": 1})
    limited = mk.solve(mdp, maximize="qaly", at_most={"cost": 2}, exact=True)
    assert (limited.start_value, limited.at(1).probabilities("s")) == (1.5, {"wait": 0.5, "treat": 0.5})


def test_a_stage_column_takes_spans_and_rows_for_every_stage(tmp_path):
    header = "Stage,state,action,next_state,probability,reward\n"
    (path := tmp_path / "m.csv").write_text(header + "12,a,x,a,1,100\n9-10,a,x,a,1,10\n11,a,y,a,1,0\n,a,x,a,1,1\n")
    solution = mk.solve(mk.load(path), exact=True)
    assert list(solution.mdp.stages) == [9, 10, 11, 12]
    assert [solution.at(left).value("a") for left in (1, 2, 3, 4)] == [100, 101, 111, 121]
    assert mk.solve(mk.load(path, 0.5)).value("a") == pytest.approx(10 + 5 + 0.25 + 12.5)
    for rows, message in {
        "1,a,x,a,1,0\n2,a,x,a,0.5,0\n": "Stage 2: Row 3: State 'a', action 'x': the probabilities sum to 0.5",
        "1,a,x,b,1,0\n1,b,x,a,1,0\n2,a,x,a,1,0\n": "Row 2 leads to the state 'b', which has rows for other stages",
        "1,a,x,a,1,0\n2,a,x,a,1,0\n4,a,x,a,1,0\n": "jump from 2 to 4",
        "1,a,x,a,1,0\n2+,a,x,a,1,0\n": "Row 3: the stage '2\\+' must be a whole number",
    }.items():
        path.write_text(header + rows)
        with pytest.raises(mk.ModelError, match=message):
            mk.load(path)
