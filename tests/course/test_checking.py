import numpy as np
import pytest

import mdpkit as mk


def iterating(backup, sweeps=100_000):
    def solver(P, R, discount):
        V = np.zeros(len(R))
        for _ in range(sweeps):
            old, V = V, backup(P, R, discount, V)
            if abs(V - old).max() < 1e-4:
                break
        return V

    return solver


def q_of(P, R, discount, V):
    return R + discount * (P @ V).T


value_iteration = iterating(lambda *arguments: q_of(*arguments).max(1))


def policy_iteration(P, R, discount):
    states, policy = np.arange(len(R)), np.zeros(len(R), int)
    while True:
        V = np.linalg.solve(np.eye(len(R)) - discount * P[policy, states], R[states, policy])
        if ((better := q_of(P, R, discount, V).argmax(1)) == policy).all():
            return policy, V
        policy = better


@pytest.mark.parametrize(
    "function",
    [
        value_iteration,
        policy_iteration,
        lambda P, R, discount: policy_iteration(P, R, discount)[0],
        lambda P, R, discount: dict(enumerate(value_iteration(P, R, discount))),
        lambda P, R, discount, epsilon=1e-6: (value_iteration(P, R, discount).tolist(), 12),
        lambda P, R, discount: q_of(P, R, discount, value_iteration(P, R, discount)),
    ],
)
def test_right_programs_pass(function):
    report = mk.check(function)
    assert (report.passed, report.mistake) == (True, None)


@pytest.mark.parametrize(
    ("mistake", "function"),
    [
        ("no-discount", iterating(lambda P, R, g, V: q_of(P, R, 1, V).max(1))),
        ("no-slip", iterating(lambda P, R, g, V: (R + g * V[P.argmax(2)].T).max(1))),
        ("reward-timing", iterating(lambda P, R, g, V: g * q_of(P, R, 1, V).max(1))),
        ("reward-timing", iterating(lambda P, R, g, V: (P @ (R.max(1) + g * V)).max(0))),
        ("worst-action", iterating(lambda *arguments: q_of(*arguments).min(1))),
        ("mean-action", iterating(lambda *arguments: q_of(*arguments).mean(1))),
        ("first-action", iterating(lambda *arguments: q_of(*arguments)[:, 0])),
        ("best-from-zero", iterating(lambda *arguments: q_of(*arguments).max(1, initial=0))),
        ("stops-early", iterating(lambda *arguments: q_of(*arguments).max(1), sweeps=1)),
        ("stops-early", iterating(lambda *arguments: q_of(*arguments).max(1), sweeps=20)),
        (None, lambda P, R, discount: value_iteration(P, R, discount) + 7),
        (None, lambda P, R, discount: (value_iteration(P, R, discount), np.zeros(len(R), int))),
        (None, lambda P, R, discount: None),
    ],
)
def test_mistakes_are_named(mistake, function):
    report = mk.check(function)
    assert (report.passed, report.mistake) == (False, mistake)


def test_the_report_shows_the_smallest_case_that_fails():
    report = mk.check(iterating(lambda P, R, g, V: q_of(P, R, 1, V).max(1)))
    assert report.cases == 1
    assert "expected  [4.5, 5.0, 0.0]\n  got       [5.0, 5.0, 0.0]" in repr(report)


def test_errors_and_endless_loops_are_reported():
    def endless(P, R, discount):
        while True:
            R += 1

    assert "raised    IndexError" in repr(mk.check(lambda P, R, discount: P[9]))
    assert "no result after 0.01 seconds" in repr(mk.check(endless, seconds=0.01))
    assert mk.check(value_iteration).passed  # whatever was written to the arguments


@pytest.mark.parametrize("in_place", [False, True])
def test_sweeps_expose_updates_in_place(in_place):
    def swept(P, R, discount, sweeps):
        V = np.zeros(len(R))
        for _ in range(sweeps):
            old = V if in_place else V.copy()
            for state in range(len(R)):
                V[state] = q_of(P, R, discount, old)[state].max()
        return V

    report = mk.check(swept)
    assert (report.passed, report.mistake) == (not in_place, "in-place" if in_place else None)


@pytest.mark.parametrize("mistake", [None, "sarsa", "no-discount", "no-learning-rate"])
def test_q_learning_on_given_episodes(mistake):
    def learn(episodes, n_states, n_actions, alpha, discount):
        Q = np.zeros((n_states, n_actions))
        for episode in episodes:
            for (s, a, r, to), following in zip(episode, [*episode[1:], (0, 0)], strict=True):
                ahead = Q[to, following[1]] if mistake == "sarsa" else Q[to].max()
                target = r + (1 if mistake == "no-discount" else discount) * ahead
                Q[s, a] += (1 if mistake == "no-learning-rate" else alpha) * (target - Q[s, a])
        return Q

    report = mk.check(learn)
    assert (report.passed, report.mistake) == (mistake is None, mistake)
