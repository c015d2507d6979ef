"""Every way of building a model."""

import itertools
import pickle
from fractions import Fraction

import gymnasium
import numpy as np
import pandas
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env
from scipy import sparse

import mdpkit as mk
from mdpkit import progress

# A machine that is new, worn or broken. A new one cannot be repaired.
P = np.array([[[0.7, 0.3, 0], [0, 0.6, 0.4], [0, 0, 1]], [[1, 0, 0], [0.9, 0.1, 0], [1, 0, 0]]])
R = np.array([[10, -np.inf], [6, -3], [0, -20.0]])
ROWS = [
    (s, a, t, P[a, s, t].item(), R[s, a].item())
    for s, a, t in itertools.product(range(3), range(2), range(3))
    if P[a, s, t] and R[s, a] > -np.inf
]
STATES, ACTIONS = np.nonzero(np.isfinite(R))
PER_TRANSITION = np.repeat(R.T[:, :, None], 3, axis=2)


def step(state):
    return [row[1:] for row in ROWS if row[0] == state]


def through(suffix):
    def build(folder):
        mk.save(mk.MDP.from_transitions(ROWS), folder / f"machine{suffix}")
        return mk.load(folder / f"machine{suffix}", discount=0.9)

    return build


class Machine(gymnasium.Env):
    def __init__(self):
        self.P = {s: {} for s in range(3)}
        for s, a, t, p, r in ROWS:
            self.P[s].setdefault(a, []).append((p, t, r, False))


WAYS = {
    "transitions": lambda _: mk.MDP.from_transitions(ROWS, 0.9),
    "function": lambda _: mk.MDP.from_function(0, step, 0.9),
    "toolbox": lambda _: mk.MDP.from_arrays(P, R, 0.9),
    "lists": lambda _: mk.MDP.from_arrays(P.tolist(), R.tolist(), 0.9),
    "sparse list": lambda _: mk.MDP.from_arrays([sparse.csc_matrix(matrix) for matrix in P], R, 0.9),
    "per transition": lambda _: mk.MDP.from_arrays(P, PER_TRANSITION, 0.9),
    "sparse rewards": lambda _: mk.MDP.from_arrays(P, list(map(sparse.coo_array, PER_TRANSITION)), 0.9),
    "quantecon": lambda _: mk.MDP.from_arrays(P.swapaxes(0, 1), R, 0.9, layout="sas"),
    "pairs": lambda _: mk.MDP.from_arrays(
        sparse.lil_matrix(P[ACTIONS, STATES][::-1]),
        R[STATES, ACTIONS][::-1],
        0.9,
        s_indices=STATES[::-1],
        a_indices=ACTIONS[::-1],
    ),
    "sparse": lambda _: mk.MDP.from_sparse(sparse.csr_array(P[ACTIONS, STATES]), R[STATES, ACTIONS], [0, 1, 3, 5], 0.9),
    "gymnasium": lambda _: mk.MDP.from_gymnasium(Machine(), 0.9),
    **{suffix: through(suffix) for suffix in (".toml", ".csv", ".tsv", ".xlsx", ".npz")},
}


@pytest.mark.parametrize("way", WAYS)
def test_one_model_entered_in_every_way(way, tmp_path):
    values = np.linalg.solve(np.eye(3) - 0.9 * P[[0, 1, 1], [0, 1, 2]], R[[0, 1, 2], [0, 1, 1]])
    solution = mk.solve(WAYS[way](tmp_path), exact=True)
    assert solution.values.astype(float) == pytest.approx(values, abs=1e-12)
    assert list(solution.values) == list(mk.solve(mk.MDP.from_transitions(ROWS, 0.9), exact=True).values)
    assert list(map(int, solution.policy)) == [0, 1, 1]


def test_costs_are_reported_as_costs():
    costs, rewards = mk.solve(mk.MDP.from_arrays(P, -R, 0.9, minimize=True)), mk.solve(mk.MDP.from_arrays(P, R, 0.9))
    assert costs.values == pytest.approx(-rewards.values)


def test_a_reward_for_each_state_and_fractions_in_arrays():
    third = Fraction(1, 3)
    mdp = mk.MDP.from_arrays([[[third, 2 * third], [0, 1]]], [third, 0], Fraction(1, 2), states="ab", actions=["go"])
    assert mk.solve(mdp, exact=True).value("a") == Fraction(2, 5)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((P.swapaxes(0, 1), R), {}, 'pass layout="sas"'),
        ((P, R), {"layout": "sas"}, 'pass layout="ass"'),
        ((P, R.T), {}, r"R has the shape \(2, 3\)"),
        ((P, [1, 2]), {}, r"R has the shape \(2,\)"),
        ((P[0], R), {}, "s_indices"),
        (([[[1, 0], [1]]], [0, 0]), {}, "ragged"),
        ((P, -R), {}, "State 0, action 1: the reward is inf"),
        ((P[0], [1, 2, 3]), {"s_indices": [0, 0, 1], "a_indices": [1, 1, 0]}, "State 0, action 1 is listed twice"),
        ((P, R), {"states": "ab"}, "2 state labels for 3"),
    ],
)
def test_arrays_are_never_reshaped_to_fit(arguments, options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_arrays(*arguments, **options)


def test_a_mask_is_not_ignored():
    with pytest.raises(mk.ModelError, match="R has masked entries"):
        mk.MDP.from_arrays(np.ones((3, 2, 2)) / 2, np.ma.masked_equal([[1, 2, 9], [3, 4, 5]], 9))


def test_a_cube_is_read_in_the_layout_stated():
    cube, rewards = np.array([[[1, 0], [1, 0]], [[0, 1], [0, 1]]]), np.zeros((2, 2))
    assert mk.MDP.from_arrays(cube, rewards, layout="ass").outcomes(0, 1) == [(1, 1, 0)]
    assert mk.MDP.from_arrays(cube, rewards, layout="sas").outcomes(0, 1) == [(0, 1, 0)]


def test_exploring_from_several_starts_skips_what_cannot_happen():
    def walk(n):
        if n:
            yield "down", n - 1, 1, -1
            yield "down", n + 1, 0, -1

    reports = []
    with progress.listening(reports.append):
        mdp = mk.MDP.from_function([2, 3000], walk, 1)
    assert (len(mdp.states), mdp.terminal_states, mk.solve(mdp, exact=True).start_value) == (3001, [0], -1501)
    assert reports[0].startswith("Exploring")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda n: [("up", n + 1, 1, 0)], "More than 100 states can be reached, such as 100"),
        (lambda n: [("up", [n], 1, 0)], "State 0: .* hashable"),
        (lambda n: [([n], n, 1, 0)] * 2, "State 0, .* hashable"),
        (lambda n: [("up", n, "1", 0)], "State 0, action 'up': the probability '1' is not a number"),
        (lambda n: [("up", n, 1)], "must yield"),
        (lambda n: n + 1, "not return 1"),
        (0, "the start and then a step function"),
        (lambda n: [("up", n, 0, 0)], "State 0, action 'up': the probabilities sum to 0"),
        (lambda n: itertools.repeat(("up", n, 1, 0)), "more than 2,000,000 outcomes"),
    ],
)
def test_bad_step_functions(step, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_function(0, step, max_states=100)


@pytest.mark.parametrize(
    ("slip", "expected"),
    [
        ("sideways", {(0, 1): "999/1000", (1, 0): "1/2000", (1, 2): "1/2000"}),
        ("uniform", {(0, 1): "999/1000", (1, 0): "1/3000", (1, 2): "1/3000", (2, 1): "1/3000"}),
        ("none", {(0, 1): "999/1000", (1, 1): "1/1000"}),
    ],
)
def test_slips(slip, expected):
    outcomes = mk.grid((3, 3), 0.999, slip=slip).outcomes((1, 1), "up", exact=True)
    assert {cell: str(chance) for cell, chance, _ in outcomes} == expected


@pytest.mark.parametrize("plan", ["S . H\nm # H", "S.H\r\nm#H\n", ["S.H", "m#H"], [["S", ".", "H"], ["m", "#", "H"]]])
def test_maps_and_their_labels(plan):
    mdp = mk.grid(plan, step_reward=-1, terminal={"H": -9}, rewards={"m": -3}, start="S")
    assert (mdp.states, mdp.terminal_states) == (["S", (0, 1), (0, 2), "m", (1, 2)], [(0, 2), (1, 2)])
    assert mdp.outcomes((0, 0), "down") == mdp.outcomes("m", "right") == [("m", 1, -3)]
    assert mdp.outcomes((0, 1), "right") == [((0, 2), 1, -9)]
    assert mdp.layout.states.tolist() == [[0, 1, 2], [3, -1, 4]]


def test_exploring_keeps_late_fractions_and_does_not_follow_a_residue():
    def walk(n):
        if n < 3000:
            yield "up", n + 1, 1.0, Fraction(1, 10**30) + 1 if n == 2999 else 0
            yield "up", -1 - n, -1e-16, 0

    mdp = mk.MDP.from_function(0, walk, 1)
    assert len(mdp.states) == 3001
    assert mdp.outcomes(2999, "up", exact=True) == [(3000, 1, Fraction(1, 10**30) + 1)]


def test_a_column_of_names():
    assert mk.grid("goal\nmid\nhome", terminal={"goal": 1}).states == ["goal", "mid", "home"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "a b\nc"}, "Row 1 of the map has 1 cells"),
        ({"map": ""}, "no open cell"),
        ({"map": (10**6, 10**6)}, "from 1 to 50,000,000 cells"),
        ({"terminal": {"Goal": 1}}, "no cell 'Goal'. Did you mean 'goal'"),
        ({"terminal": {(0, 1): 1}}, "is an obstacle"),
        ({"success": 1.2}, "success must be a probability"),
        ({"step_reward": float("nan")}, "step_reward must be a finite number"),
        ({"slip": "sidewise"}, "Did you mean 'sideways'"),
        ({"start": "nowhere"}, "no state 'nowhere'"),
    ],
)
def test_bad_grids(options, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.grid(**{"map": "a #\n. goal", **options})


def test_parameters_change_one_thing_and_survive_pickling():
    mdp = pickle.loads(pickle.dumps(mk.example("courier").with_discount(0.5).with_start("d")))
    changed = mdp.with_parameters(**{"terminal.M": 3})
    assert (changed.discount, changed.start, changed.parameters["terminal"]) == (0.5, {"d": 1}, {"M": 3, "H": -1})
    assert changed.outcomes("a", "right")[0] == ("M", 0.8, 3)


def test_a_terminated_transition_ends_the_episode_in_a_live_state():
    env = Machine()
    env.P = {0: {0: [(0.5, 1, 1, True), (0.5, 1, 3, False)]}, 1: {0: [(1, 1, 1, False)]}}
    assert mk.solve(mk.MDP.from_gymnasium(env, 0.5), exact=True).value(0) == Fraction(5, 2)


class GenerousLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward + (state == 4), *rest


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle passenger"),
        (lambda: gymnasium.wrappers.ClipReward(gymnasium.make("Taxi-v4"), -1, 1), "wrapper ClipReward"),
        (lambda: "CartPole-v1", "no table"),
        (lambda: "FrozenLak-v1", "FrozenLake"),
        (GenerousLake, "which its table does not allow"),
    ],
)
def test_a_table_that_is_not_the_dynamics_is_refused(env, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_gymnasium(env(), 0.9)


@pytest.mark.parametrize("name", ["courier", "bush-taxi", "four-by-three", "gambler"])
def test_a_model_is_a_gymnasium_environment(name):
    check_env(mk.to_gymnasium(mk.example(name), render_mode="ansi"))


def test_the_environment_follows_the_model():
    mdp = mk.MDP.from_arrays(P, -R, 0.9, minimize=True)
    env = mk.to_gymnasium(mdp, max_steps=1)
    assert env.reset(seed=0, options={"state": 0})[1]["action_mask"].tolist() == [1, 0]
    assert env.step(1)[1::3][1]["invalid_action"]
    steps = [env.step(0)[:4] for _ in range(2000) if env.reset(options={"state": 1})]
    assert set(steps) == {(1, 6, False, True), (2, 6, False, True)}
    assert steps.count((2, 6, False, True)) / 2000 == pytest.approx(0.4, abs=0.04)


def test_the_environment_draws_a_grid():
    env = mk.to_gymnasium(mk.example("courier", start="d"), render_mode="ansi")
    env.reset()
    assert env.render() == "a M\nb c\n@ H\nState d; actions: up, down, left, right\n"


def test_frames():
    solution = mk.solve(mk.example("bush-taxi"))
    assert solution.to_frame().set_index("state")["action"].to_dict() == {"V": "leave", "B": "work"}
    frame = solution.to_frame(q=True)
    assert frame["q"].tolist() == pytest.approx([1567 / 109, 1620 / 109, 1820 / 109, 3025 / 218])
    assert frame[frame["best"]]["action"].tolist() == ["leave", "work"]


def test_a_terminal_cell_has_one_reward():
    assert mk.grid("a G", terminal=["G"], rewards={"G": 5}).outcomes("a", "right") == [("G", 1, 5)]
    with pytest.raises(mk.ModelError, match="both in terminal and in rewards"):
        mk.grid("a G", terminal={"G": 1}, rewards={(0, 1): 5})


def test_the_start_is_where_reset_really_begins():
    class LateStart(FrozenLakeEnv):
        def reset(self, **options):
            super().reset(**options)
            self.s = 9
            return self.s, {}

    assert mk.MDP.from_gymnasium(LateStart()).start == {9: 1}


def test_rewards_given_before_probabilities_are_pointed_out():
    with pytest.raises(mk.ModelError, match="probabilities come first"):
        mk.MDP.from_arrays(np.zeros((2, 3)), np.full((2, 3, 2), 0.5), 0.9, layout="sas")


@pytest.mark.parametrize(
    ("moves", "rewards"),
    [
        (np.tile(np.eye(3), (3, 1, 1)), np.ones((3, 3))),
        ([[(0.5, 0.5), (0, 1)], [(0.2, 0.8), (0.5, 0.5)]], [[5, 10], [-1, -np.inf]]),
        ([[(0.5, 0.5), (0, 1)], [(0.2, 0.8), (0.5, 0.5)]], [[5, 10], [-1, 0]]),
        ([[(0.5, 0.5), (0, 0)], [(0.2, 0.8), (0.5, 0.5)]], [[5, 10], [-1, 0]]),
        (np.moveaxis([[(0.5, 0.5), (0, 1)], [(0.2, 0.8), (0.3, 0.7)]], 0, 2), [1, 2]),
        (np.full((2, 2, 2), 0.5), np.arange(8).reshape(2, 2, 2)),
    ],
)
def test_a_cube_that_may_be_another_model_needs_its_layout(moves, rewards):
    with pytest.raises(mk.ModelError, match=r'as many actions as states.*layout="sas"'):
        mk.MDP.from_arrays(moves, rewards)


@pytest.mark.filterwarnings("error")
def test_a_cube_that_is_a_model_in_one_layout_only():
    mdp = mk.MDP.from_arrays([[(1, 0), (0, 0)], [(0, 1), (1, 0)]], [[1, 2], [-np.inf, 3]])
    assert list(mdp.transitions()) == [(0, 0, 0, 1, 1), (0, 1, 1, 1, 2), (1, 1, 0, 1, 3)]


@pytest.mark.parametrize("form", [np.array, lambda array: list(map(sparse.csr_array, array))])
def test_a_mark_on_a_move_that_never_happens_leaves_the_action_in(form):
    rewards = np.where(P > 0, PER_TRANSITION, -np.inf)
    assert list(mk.MDP.from_arrays(form(P), form(rewards)).transitions()) == ROWS
    assert mk.MDP.from_arrays(form(P), form(np.full(P.shape, -np.inf)), terminal=range(3)).terminal_states == [0, 1, 2]


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("number", [float, np.float32])
def test_unsorted_repeated_and_zero_entries_are_read_and_left_as_they_are(index, number):
    arrays = np.array([0.25, 0.5, 0.25, 0, 1], number), np.array([1, 0, 1, 0, 1], index), np.array([0, 3, 5], index)
    matrix = sparse.csr_array(tuple(map(np.copy, arrays)))
    models = [
        mk.MDP.from_arrays([matrix], [matrix]),
        mk.MDP.from_arrays([matrix, matrix], [0.5, 1]),
        mk.MDP.from_arrays(matrix, matrix, s_indices=[0, 1], a_indices=[0, 0]),
        mk.MDP.from_sparse(matrix, [0.5, 1], [0, 1, 2], copy=False),
    ]
    for mdp in models:
        assert (sorted(mdp.outcomes(0, 0)), mdp.outcomes(1, 0)) == ([(0, 0.5, 0.5), (1, 0.5, 0.5)], [(1, 1, 1)])
    assert all(map(np.array_equal, (matrix.data, matrix.indices, matrix.indptr), arrays))


def test_a_dense_array_is_read_a_block_at_a_time(monkeypatch):
    monkeypatch.setattr("mdpkit.models.builders.matrices.BLOCK", 2)
    assert list(mk.MDP.from_arrays(P, R).transitions()) == ROWS


def test_rows_from_pandas():
    frame = pandas.DataFrame(ROWS, columns=["state", "action", "next_state", "probability", "reward"])
    for rows in (frame.itertuples(index=False), (row for _, row in frame.iterrows()), frame.to_numpy()):
        assert list(mk.MDP.from_transitions(rows).transitions()) == ROWS
    gaps = frame.replace({"next_state": {2: np.nan}}).itertuples(index=False)
    for rows, message in [(frame, "itertuples"), (frame.to_dict("records"), "Row 1 must be"), (gaps, "is NaN")]:
        with pytest.raises(mk.ModelError, match=message):
            mk.MDP.from_transitions(rows)


def test_a_cost_means_the_same_fraction_as_a_reward():
    for minimize in (False, True):
        mdp = mk.MDP.from_sparse(sparse.eye_array(1), [(0.1 + 0.2) * 10], [0, 1], 0.5, minimize=minimize)
        assert mk.solve(mdp, exact=True).value(0) == 6


def test_the_map_of_a_gymnasium_lake():
    assert mk.grid(FrozenLakeEnv().desc, terminal={"G": 1}, start="S").terminal_states == ["G"]
