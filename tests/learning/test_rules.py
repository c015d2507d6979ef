"""Each rule against the textbook's updates, which are worked out here from a log of what happened."""

from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.kernels.learning.rules.common import Learner, Step
from mdpkit.kernels.learning.rules.double_q_learning import DoubleQLearning
from mdpkit.kernels.learning.rules.priority_queue import PriorityQueue
from mdpkit.kernels.learning.values import Tabular
from mdpkit.kernels.sampling import generator

ALPHA, GAMMA, START = 0.3, 0.9, 0.5
CHANCES = [0.3, 0.7]


class Logged(gym.Env):
    """Random moves and rewards. Some episodes terminate, and the others are truncated after six steps."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def __init__(self):
        self.episodes, self.choices = [], np.random.default_rng(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes.append({"states": [0], "actions": [], "rewards": [], "chosen": []})
        return 0, {}

    def step(self, action):
        log, state, reward = self.episodes[-1], int(self.np_random.integers(3)), self.np_random.normal()
        log["terminated"] = self.np_random.random() < 0.15
        for name, item in ("states", state), ("actions", action), ("rewards", reward):
            log[name].append(item)
        return state, reward, log["terminated"], len(log["actions"]) == 6, {}

    def choose(self, state):
        self.episodes[-1]["chosen"].append(int(self.choices.integers(2)))
        return self.episodes[-1]["chosen"][-1]


def run(algorithm, with_chances=False, **options):
    env = Logged()
    options = {"alpha": ALPHA, "behaviour": (lambda state: CHANCES) if with_chances else env.choose} | options
    agent = mk.learn(env, algorithm, episodes=30, seed=0, discount=GAMMA, initial=START, **options)
    assert {log["terminated"] for log in env.episodes} == {True, False}
    return agent.q_values.reshape(3, 2), env.episodes, np.full((3, 2), START)


def transitions(log):
    for time, ((state, following), action) in enumerate(zip(pairwise(log["states"]), log["actions"], strict=True)):
        goes_on = not (log["terminated"] and time == len(log["actions"]) - 1)
        yield time, state, action, log["rewards"][time], following, goes_on


def n_step_return(log, q, time, n):
    end = min(time + n, len(log["rewards"]))
    total = sum(GAMMA ** (later - time) * log["rewards"][later] for later in range(time, end))
    if end == len(log["rewards"]) and log["terminated"]:
        return total
    return total + GAMMA ** (end - time) * q[log["states"][end], log["chosen"][end]]


@pytest.mark.parametrize(
    ("algorithm", "options", "ahead"),
    [
        ("q-learning", {}, lambda row, log, time: row.max()),
        ("dyna-q", {"planning": 0}, lambda row, log, time: row.max()),
        ("sarsa", {}, lambda row, log, time: row[log["chosen"][time + 1]]),
        ("expected-sarsa", {"with_chances": True}, lambda row, log, time: row @ CHANCES),
    ],
)
@pytest.mark.parametrize(("alpha", "rate"), [(ALPHA, lambda n: ALPHA), ("1/n^0.6", lambda n: n**-0.6)])
def test_one_step_rules(algorithm, options, ahead, alpha, rate):
    (learned, logs, q), visits = run(algorithm, alpha=alpha, **options), np.zeros((3, 2))
    for log in logs:
        for time, state, action, reward, following, goes_on in transitions(log):
            visits[state, action] += 1
            target = reward + (GAMMA * ahead(q[following], log, time) if goes_on else 0)
            q[state, action] += rate(visits[state, action]) * (target - q[state, action])
    assert learned == pytest.approx(q)


@pytest.mark.parametrize("n", [1, 3, 10])
def test_n_step_sarsa(n):
    learned, logs, q = run("n-step-sarsa", n=n)
    for log in logs:
        for time, state, action, *_ in transitions(log):
            q[state, action] += ALPHA * (n_step_return(log, q, time, n) - q[state, action])
    assert learned == pytest.approx(q)


@pytest.mark.parametrize("decay", [0, 0.7, 1])
def test_sarsa_lambda(decay):
    learned, logs, q = run("sarsa-lambda", trace_decay=decay)
    for log in logs:
        traces = np.zeros_like(q)
        for time, state, action, *_ in transitions(log):
            traces[state, action] += 1
            q += ALPHA * (n_step_return(log, q, time, 1) - q[state, action]) * traces
            traces *= GAMMA * decay
    assert learned == pytest.approx(q)


@pytest.mark.parametrize("visits", ["first", "every"])
@pytest.mark.parametrize("credit", ["to-go", "episode"])
def test_monte_carlo_averages_returns(visits, credit):
    (learned, logs, q), samples = run("monte-carlo", alpha=None, visits=visits, credit=credit), {}
    for log in logs:
        pairs = list(zip(log["states"], log["actions"], strict=False))
        for time, pair in enumerate(pairs):
            if visits == "every" or pair not in pairs[:time]:
                samples.setdefault(pair, []).append(n_step_return(log, q, time if credit == "to-go" else 0, 99))
        for pair, returns in samples.items():
            q[pair] = np.mean(returns)
    assert learned == pytest.approx(q)


def test_off_policy_monte_carlo_is_weighted_importance_sampling():
    (learned, logs, q), totals = run("monte-carlo", True, alpha=None, off_policy=True), np.zeros((3, 2))
    for log in logs:
        tail, weight = 0 if log["terminated"] else q[log["states"][-1]].max(), 1
        for _, state, action, reward, *_ in reversed(list(transitions(log))):
            tail = reward + GAMMA * tail
            totals[state, action] += weight
            q[state, action] += weight / totals[state, action] * (tail - q[state, action])
            if action != q[state].argmax():
                break
            weight /= CHANCES[action]
    assert learned == pytest.approx(q)


def test_td_lambda_prediction():
    env, values = Logged(), np.zeros(3)
    learned = mk.predict(env, env.choose, episodes=30, seed=0, discount=GAMMA, alpha=ALPHA, trace_decay=0.7)
    for log in env.episodes:
        traces = np.zeros(3)
        for _, state, _, reward, following, goes_on in transitions(log):
            traces[state] += 1
            values += ALPHA * (reward + GAMMA * goes_on * values[following] - values[state]) * traces
            traces *= GAMMA * 0.7
    assert learned.values == pytest.approx(values)
    assert learned.visits.tolist() == np.bincount([s for log in env.episodes for s in log["states"][:-1]]).tolist()


def test_double_q_learning_lets_one_table_pick_and_the_other_judge():
    def table(*weights):
        return Tabular(np.array(weights, float), np.ones(3, int), None, np.array([0, 1, 3]))

    outcomes = set()
    for seed in range(8):
        first, second, mean = table(0, 4, 2), table(2, 6, 10), table(1, 5, 6)
        learner = Learner(mean, None, generator(seed).data, discount=0.5, alpha=0.5, power=0)
        DoubleQLearning(first, second).update(learner, Step(0, 0, 0, 3, 1, -1, False, False))
        outcomes.add((first.weights[0], second.weights[0], mean.weights[0]))
    assert outcomes == {((0 + 3 + 6 / 2) / 2, 2, 2.5), (0, (2 + 3 + 2 / 2) / 2, 1.5)}


def test_prioritized_sweeping_solves_the_model_that_it_has_counted():
    learned, logs, _ = run("prioritized-sweeping", alpha=None, planning=500)
    seen = [step[1:] for log in logs for step in transitions(log)]
    tries = {pair: sum(step[:2] == pair for step in seen) for pair in np.ndindex(3, 2)}
    rows = sorted(
        ((s, a, to if on else "end", 1 / tries[s, a], r) for s, a, r, to, on in seen), key=lambda row: row[:2]
    )
    assert learned.ravel() == pytest.approx(mk.solve(mk.MDP.from_transitions(rows, GAMMA)).q_values, abs=1e-6)


@pytest.mark.parametrize(("algorithm", "options"), [("dyna-q", {"alpha": 1}), ("prioritized-sweeping", {})])
def test_planning_carries_a_reward_back_within_one_episode(algorithm, options):
    chain = mk.MDP.from_transitions([(cell, "on", cell + 1, 1, cell == 3) for cell in range(4)], 0.5, start=0)
    assert mk.learn(chain, algorithm, episodes=1, seed=0, planning=200, **options).q_values.tolist() == [
        1 / 8,
        1 / 4,
        1 / 2,
        1,
    ]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 50)) | st.none()))
def test_the_queue_gives_the_most_urgent_row_first(operations):
    queue, waiting = PriorityQueue(np.zeros(11, int), np.zeros(10, int), np.zeros(10)), {}
    for operation in operations:
        if operation:
            queue.raise_priority(*operation)
            waiting[operation[0]] = waiting.get(operation[0], 0) + operation[1]
        elif waiting:
            most = max(waiting.values())
            assert waiting.pop(queue.pop()) == most
