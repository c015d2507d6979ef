"""How fast and how well mdpkit learns.

    python benchmarks/learning.py speed [PYTHON]   # on one core; PYTHON is an interpreter that has gymnax
    python benchmarks/learning.py quality          # the defaults, over ten seeds

gymnax pins an older Gymnasium, so it is best kept in an environment of its own.
"""

import os
import random
import subprocess
import sys
from functools import partial
from time import process_time

import gymnasium as gym
import numpy as np

ALPHA, EPSILON, DISCOUNT = 0.1, 0.1, 0.99
ANGLE, SPIN = 0.21, 3.5  # every CartPole learner here has 6 x 12 bins over these ranges


def cartpole_state(observation):
    angle = min(max(int((observation[2] + ANGLE) / (2 * ANGLE) * 6), 0), 5)
    return 12 * angle + min(max(int((observation[3] + SPIN) / (2 * SPIN) * 12), 0), 11)


def plain_loop(env, steps, state_of):
    """Q-learning as one writes it by hand. Lists and `random` make it faster than the usual NumPy version."""
    n_actions, q, rng = int(env.action_space.n), {}, random.Random(0)
    row = q.setdefault(state_of(env.reset(seed=0)[0]), [0.0] * n_actions)
    for _ in range(steps):
        action = rng.randrange(n_actions) if rng.random() < EPSILON else row.index(max(row))
        observation, reward, terminated, truncated, _ = env.step(action)
        next_row = q.setdefault(state_of(observation), [0.0] * n_actions)
        row[action] += ALPHA * (reward + (0 if terminated else DISCOUNT * max(next_row)) - row[action])
        row = next_row
        if terminated or truncated:
            row = q.setdefault(state_of(env.reset()[0]), [0.0] * n_actions)


def gymnax_rate(batch, steps=6_000_000):
    """The same learner on a batch of gymnax's CartPoles that share one table."""
    import gymnax
    import jax
    import jax.numpy as jnp

    env, params = gymnax.make("CartPole-v1")

    def state_of(observations):
        angle = jnp.clip(((observations[:, 2] + ANGLE) / (2 * ANGLE) * 6).astype(int), 0, 5)
        return 12 * angle + jnp.clip(((observations[:, 3] + SPIN) / (2 * SPIN) * 12).astype(int), 0, 11)

    def step(carry, key):
        q, worlds, states = carry
        explore, pick, move = jax.random.split(key, 3)
        guesses = jax.random.randint(pick, (batch,), 0, 2)
        actions = jnp.where(jax.random.uniform(explore, (batch,)) < EPSILON, guesses, q[states].argmax(axis=1))
        stepped = jax.vmap(env.step, (0, 0, 0, None))(jax.random.split(move, batch), worlds, actions, params)
        observations, worlds, rewards, terminated = stepped[:4]
        next_states = state_of(observations)
        errors = rewards + jnp.where(terminated, 0, DISCOUNT * q[next_states].max(axis=1)) - q[states, actions]
        return (q.at[states, actions].add(ALPHA * errors / batch), worlds, next_states), None

    @jax.jit
    def train(key):
        observations, worlds = jax.vmap(env.reset, (0, None))(jax.random.split(key, batch), params)
        start = jnp.zeros((72, 2)), worlds, state_of(observations)
        return jax.lax.scan(step, start, jax.random.split(key, steps // batch))[0][0]

    return steps / least_seconds(lambda: train(jax.random.key(0)).block_until_ready())[0]


def least_seconds(*jobs):
    """The best of seven runs of each, in processor time. They take turns, so that a slow spell costs all alike."""
    return np.min([list(map(seconds, jobs)) for _ in range(7)], axis=0)


def seconds(job):
    began = process_time()
    job()
    return process_time() - began


def rate(number):
    """To two figures, as runs differ by more than that."""
    return f"{float(f'{number:.2g}'):,.10g}"


def speed(gymnax_python=sys.executable):
    import mdpkit as mk

    def watched(name):
        return gym.wrappers.RecordEpisodeStatistics(gym.make(name))

    cases = [
        ("Taxi-v4", "Taxi-v4", gym.make("Taxi-v4"), int, 30_000_000),
        ("CartPole-v1", "CartPole-v1", gym.make("CartPole-v1"), cartpole_state, 30_000_000),
        ("Taxi-v4, wrapped", watched("Taxi-v4"), watched("Taxi-v4"), int, 40_000),
        ("CartPole-v1, wrapped", watched("CartPole-v1"), watched("CartPole-v1"), cartpole_state, 40_000),
        ("FrozenLake-v1, wrapped", watched("FrozenLake-v1"), watched("FrozenLake-v1"), int, 40_000),
        ("Blackjack-v1", "Blackjack-v1", gym.make("Blackjack-v1"), tuple, 20_000),
    ]
    print("| Q-learning on | mdpkit, steps a second | peer | its steps a second | ratio |\n|---|--:|---|--:|--:|")
    rates = {}
    for label, ours, theirs, state_of, steps in cases:
        options, few = {"steps": steps, "seed": 0, "alpha": ALPHA, "epsilon": EPSILON}, min(steps, 40_000)
        jobs = partial(mk.learn, ours, **options), partial(plain_loop, theirs, few, state_of)
        fast, slow = (steps, few) / least_seconds(*jobs)
        rates[label] = fast
        print(f"| {label} | {rate(fast)} | plain loop | {rate(slow)} | {rate(fast / slow)} |", flush=True)
    peer = subprocess.run([gymnax_python, __file__, "gymnax"], capture_output=True, text=True)
    if peer.returncode:
        print(f"gymnax did not run: {peer.stderr.splitlines()[-1]}", file=sys.stderr)
        return
    (batched, batch), fast = map(float, peer.stdout.split()), rates["CartPole-v1"]
    print(f"| CartPole-v1 | {rate(fast)} | gymnax, batch of {batch:.0f} | {rate(batched)} | {rate(fast / batched)} |")


def quality():
    from concurrent.futures import ThreadPoolExecutor

    import mdpkit as mk

    def score(name, steps, seed):
        agent = mk.learn(name, "sarsa-lambda", steps=steps, seed=seed)
        return mk.rollout(name, agent, episodes=100, seed=1000 + seed, compiled=False).mean

    def share_lost(name, steps, seed):
        assessment = mk.learn(name, "q-learning", steps=steps, seed=seed).assess()
        return round(100 * assessment.loss / abs(assessment.optimum), 2)

    cases = [
        ("CartPole-v1", "sarsa-lambda", 200_000, "mean return", score, 475),
        ("MountainCar-v0", "sarsa-lambda", 1_000_000, "mean return", score, -110),
        ("Acrobot-v1", "sarsa-lambda", 1_000_000, "mean return", score, -100),
        ("Taxi-v4", "q-learning", 2_000_000, "% below the optimum", share_lost, 1),
        ("CliffWalking-v1", "q-learning", 2_000_000, "% below the optimum", share_lost, 1),
        ("FrozenLake-v1", "q-learning", 2_000_000, "% below the optimum", share_lost, 5),
    ]
    print("| task | algorithm | steps | measure | goal | median | worst | seeds that reach it |\n" + "|---" * 8 + "|")
    with ThreadPoolExecutor() as pool:
        for name, algorithm, steps, measure, trial, goal in cases:
            results = np.array(list(pool.map(trial, [name] * 10, [steps] * 10, range(10))))
            worst, reached = (results.min(), results >= goal) if trial is score else (results.max(), results <= goal)
            figures = f"{goal} | {np.median(results):.4g} | {worst:.4g} | {reached.sum()} of 10"
            print(f"| {name} | {algorithm} | {steps:,} | {measure} | {figures} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["quality"]:
            quality()
        case ["gymnax"]:
            print(*max((gymnax_rate(batch), batch) for batch in (256, 1024, 4096, 16384)))
        case [] | ["speed", *_]:
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
            speed(*sys.argv[2:])
        case _:
            sys.exit(__doc__)
