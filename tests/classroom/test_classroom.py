"""The interfaces that courses teach."""

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.classroom import (
    Action,
    Environment,
    GridWorld,
    MdpAgent,
    MdpEnv,
    PolicyAgent,
    PolicyIterationPlanner,
    State,
    ValueAgent,
    ValueIterationPlanner,
)

MAZE = [[0, 0, 0, 1], [0, 9, 0, -1], [0, 0, 0, 0]]
agents = pytest.mark.parametrize("kind", [PolicyAgent, ValueAgent])
planners = pytest.mark.parametrize("kind", [PolicyIterationPlanner, ValueIterationPlanner])


class Corridor(MdpEnv):
    """A student's own: stay or step right, until the last of four cells absorbs."""

    def get_state_space(self):
        return list("abcd")

    def get_action_space(self):
        return ["stay", "step"]

    def get_state_trans_prob(self, i, j, k):
        return int(j == min(i + k, 3))

    def get_immediate_return(self, i, k):
        return -(i < 3)

    def get_gamma(self):
        return 1


@agents
def test_agents_find_the_treasure(kind):
    agent = kind(GridWorld(4, (1, 2)))
    assert (agent.P.shape, agent.R.shape, agent.A) == ((4, 16, 16), (16, 4), [[-1, 0], [0, 1], [1, 0], [0, -1]])
    assert (agent.Policy == 0.25).all()
    assert agent.train() is agent.Policy
    assert pytest.approx([-2, -1, 0, -1, -1, 0, 0, 0, -2, -1, 0, -1, -3, -2, -1, -2], abs=1e-6) == agent.V
    cell = (3, 0)
    for _ in range(4):
        cell = tuple(np.add(cell, agent.A[agent.get_action(agent.S.index(cell))]))
    assert cell == (1, 2)


@agents
def test_a_students_environment_at_gamma_1(kind):
    agent = kind(Corridor())
    assert agent.train()[:3].tolist() == [[0, 1]] * 3
    assert pytest.approx([-3, -2, -1, 0], abs=1e-6) == agent.V


def test_a_students_agent_samples_its_policy():
    class Lazy(MdpAgent):
        def train(self):
            self.Policy[:] = [0.9, 0.1]
            return self.Policy

    with pytest.raises(TypeError, match="abstract"):
        MdpAgent(Corridor())
    agent = Lazy(Corridor())
    agent.train()
    np.random.seed(0)
    assert np.mean([agent.get_action(0) for _ in range(1000)]) == pytest.approx(0.1, abs=0.03)


def test_the_maze():
    env = Environment(MAZE)
    assert (env.row_length, env.column_length, len(env.states), env.reset()) == (3, 4, 11, State(2, 0))
    assert [action.value for action in env.actions] == [1, -1, 2, -2]
    assert env.transit_func(State(2, 0), Action.UP) == {State(1, 0): 0.8, State(2, 0): 0.1, State(2, 1): 0.1}
    assert env.transit_func(State(0, 3), Action.UP) == {}
    assert [env.reward_func(State(row, 3)) for row in range(3)] == [(1, True), (-1, True), (-0.04, False)]
    env = Environment([[1], [0]], move_prob=1)
    assert [env.step(Action.UP), env.step(Action.UP)] == [(State(0, 0), 1, True), (None, None, True)]


def test_value_iteration_sweeps_in_place():
    planner = ValueIterationPlanner(Environment(MAZE))
    expected = [
        [0.6104439757, 0.7662066933, 0.9281802534, 0],
        [0.4872002588, 0, 0.5849338188, 0],
        [0.3738135293, 0.3266182783, 0.4275420219, 0.1888242830],
    ]
    assert np.array(planner.plan()) == pytest.approx(np.array(expected), abs=1e-10)
    assert len(planner.log) == 11
    assert planner.log[0] == [[0] * 4] * 3


def test_policy_iteration_is_exact():
    planner = PolicyIterationPlanner(Environment(MAZE))
    assert planner.plan()[2][:2] == pytest.approx([1026831101333239 / 2746626717159065, 494022619 / 1512517115])
    assert planner.policy[State(2, 3)][Action.LEFT] == 1


@planners
def test_a_first_greedy_policy_that_is_all_up(kind):
    assert np.ravel(kind(Environment([[1], [0], [0]])).plan()) == pytest.approx([0, 0.9659, 0.7993], abs=1e-4)


@planners
def test_gamma_1(kind):
    assert kind(Environment(MAZE)).plan(gamma=1, threshold=1e-9)[2][0] == pytest.approx(4119 / 5840 + 0.04)
    assert kind(Environment([[0, 9, 0, 1]], move_prob=1)).plan(gamma=1) == [[-np.inf, 0, pytest.approx(1), 0]]


@planners
def test_gamma_1_where_waiting_is_free(kind):
    env = Environment([[0, -1]], move_prob=1)
    env.default_reward = 0
    assert kind(env).plan(gamma=1) == [[0, 0]]


def test_an_environment_becomes_a_labelled_model():
    solution = mk.solve(GridWorld(3, (1, 2)).to_mdp())
    assert solution.value((0, 0)) == pytest.approx(-2)
    assert solution.action((1, 0)) == (0, 1)


def test_an_agent_given_a_class_says_so():
    with pytest.raises(mk.ModelError, match=r"write GridWorld\(\.\.\.\)"):
        PolicyAgent(GridWorld)


@pytest.mark.parametrize("state", [(1, 0), "a", -1, 4])
def test_an_action_is_asked_for_by_position(state):
    with pytest.raises(mk.ModelError, match="position in S, from 0 to 3"):
        ValueAgent(Corridor()).get_action(state)


@agents
def test_a_fault_names_the_state_and_the_action(kind):
    agent = kind(Corridor())
    agent.P[1, 2, 3] = 0.9
    with pytest.raises(mk.ModelError, match=r"State 'c', action 'step': the probabilities sum to 0\.9"):
        agent.train()


@agents
def test_states_as_an_array_with_a_dead_end(kind):
    class Ending(Corridor):
        def get_state_space(self):
            return np.eye(4)

        def get_state_trans_prob(self, i, j, k):
            return int(i < 3 and j == i + k)

    assert kind(Ending()).train().argmax(axis=1).tolist() == [1, 1, 1, 0]


def test_solving_an_environment_names_the_way_to_its_model():
    with pytest.raises(mk.ModelError, match=r"to_mdp\(\)"):
        mk.solve(GridWorld(3, (1, 2)))


def test_an_action_that_leads_nowhere_is_not_dropped():
    class Leaking(GridWorld):
        def get_state_trans_prob(self, i, j, k):
            return 0 if (i, k) == (0, 1) else super().get_state_trans_prob(i, j, k)

    with pytest.raises(mk.ModelError, match=r"State \(0, 0\), action \(0, 1\): the probabilities sum to 0"):
        Leaking(2, (1, 1)).to_mdp()
