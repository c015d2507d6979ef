"""An environment is held to its table."""

import threading

import gymnasium
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv, TaxiEnv
from gymnasium.utils import EzPickle

import mdpkit as mk
from mdpkit.render import results, terminal

TABLE = {
    0: {0: [(1.0, 0, 2.0, True)], 1: [(0.5, 1, 0.0, False), (0.5, 0, 0.0, True)]},
    1: {0: [(1.0, 1, 6.0, True)], 1: [(1.0, 1, 0.0, True)]},
}


class Lake(FrozenLakeEnv):
    """Follows its table, but is not known to."""

    def step(self, action):
        return super().step(action)


class Shaped(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 2 * reward, *rest


class OldLake(Lake):
    def reset(self):
        return super().reset()[0]

    def step(self, action):
        state, reward, done, _, info = super().step(action)
        return state, reward, done, info


class OldWrapper:
    def __init__(self, env):
        self.env = env

    def __getattr__(self, name):
        return getattr(self.env, name)


def test_a_bare_table_and_a_table_on_a_wrapper():
    class WithTable(gymnasium.Wrapper):
        P = TABLE

    for mdp in mk.MDP.from_table(TABLE, 1), mk.MDP.from_gymnasium(WithTable(gymnasium.Env()), 1):
        assert mk.solve(mdp).values == pytest.approx([3, 6, 0])
    with pytest.raises(mk.ModelError, match="does not"):
        mk.MDP.from_gymnasium(WithTable(FrozenLakeEnv()))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"new": {"go": [(1, "nwe", 0, False)]}}, "no state 'nwe'. Did you mean 'new'"),
        ({0: {0: [(1, 0, 0, "False")]}}, "State 0, action 0: .* must list"),
        ({0: {0: (1, 0, 0, False)}}, "State 0, action 0: .* must list"),
        ("table.csv", "not a dictionary"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.MDP.from_table(table)


def test_the_check_reaches_a_far_goal_in_an_environment_that_cannot_be_copied(tmp_path):
    env = Shaped(map_name="8x8")
    env.lock = threading.Lock()
    with open(tmp_path / "log", "w") as env.log, pytest.raises(mk.ModelError, match="led to 63 with reward 2"):
        mk.MDP.from_gymnasium(env)


def test_a_faithful_environment_is_read_and_left_as_it_is():
    class Pickled(OldLake, EzPickle):
        def __init__(self):
            OldLake.__init__(self, map_name="8x8")
            EzPickle.__init__(self, "not its arguments")

    env = Pickled()
    env.s = 9
    assert (mk.MDP.from_gymnasium(env).start, env.s) == ({0: 1}, 9)


def test_other_probabilities_are_refused():
    class Sticky(Lake):
        def step(self, action):
            return super().step(action) if self.np_random.random() < 0.9 else self._straight(action)

        def _straight(self, action):
            _, self.s, reward, done = self.P[self.s][action][len(self.P[self.s][action]) // 2]
            return self.s, reward, done, False, {}

    with pytest.raises(mk.ModelError, match="to which its table gives the probability"):
        mk.MDP.from_gymnasium(Sticky())


def test_what_cannot_be_checked_is_refused():
    class Broken(Lake):
        def step(self, action, extra):
            return super().step(action)

    with pytest.raises(mk.ModelError, match=r"TypeError.*from_table"):
        mk.MDP.from_gymnasium(Broken())
    with pytest.raises(mk.ModelError, match="wrapper OldWrapper"):
        mk.MDP.from_gymnasium(OldWrapper(FrozenLakeEnv()))


def test_the_start_is_checked():
    class Fixed(TaxiEnv):
        def reset(self, **options):
            super().reset(**options)
            self.s = self.encode(0, 0, 0, 2)
            return self.s, {}

    class TwoStarts(FrozenLakeEnv):
        def reset(self, **options):
            super().reset(**options)
            self.s = int(self.np_random.integers(2))
            return self.s, {}

    assert mk.solve(mk.MDP.from_gymnasium(Fixed(), 1)).start_value == pytest.approx(15)
    with pytest.raises(mk.ModelError, match="Pass `start`"):
        mk.MDP.from_gymnasium(TwoStarts())
    assert mk.MDP.from_gymnasium(TwoStarts(), start=1).start == {1: 1}


def test_a_random_map_stays_the_same():
    lake = mk.MDP.from_gymnasium("FrozenLake-v1", map_name=None)
    assert lake.with_parameters(is_slippery=False).layout.names == lake.layout.names
    assert len(lake.with_parameters(map_name="4x4").states) == 16


def test_a_model_s_environment_has_its_table():
    mdp = mk.example("four-by-three", discount=0.9)
    env = mk.to_gymnasium(mdp, max_steps=50)
    for again in mk.MDP.from_table(env.P, 0.9), mk.MDP.from_gymnasium(env, 0.9):
        assert mk.solve(again).values == pytest.approx(mk.solve(mdp).values)
    assert (again.time_limit, again.start_weights().tolist()) == (50, mdp.start_weights().tolist())


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"horizon": 130}])
def test_the_figure_within_the_time_limit_is_in_every_format(options):
    lake = mk.MDP.from_gymnasium("FrozenLake-v1", discount=1)
    solution = mk.solve(lake, **options)
    figure = solution.start_value_within_limit
    assert float(figure) == pytest.approx(solution.simulate(4000, seed=0, max_steps=100).mean, abs=0.02)
    if solution.horizon is None:
        assert figure == pytest.approx(mk.evaluate(lake, solution.policy, horizon=100).start_value)
    assert results.summary_of(solution)["start_value_within_limit"] == figure
    assert (
        results.columns_of(solution)["value_within_limit"][0] == solution.to_frame()["value_within_limit"][0] == figure
    )
    assert f"100 steps, this policy gets {float(figure):.4f}" in terminal.as_text(solution)
    assert "within 100 steps" in repr(solution)


def test_a_time_limit_that_changes_nothing_is_not_reported():
    assert mk.solve(mk.MDP.from_gymnasium("Taxi-v4", 0.9)).values_within_limit is None
