"""CartPole, MountainCar and Acrobot, with Gymnasium's constants."""

from math import cos, pi, sin
from typing import NamedTuple

from mdpkit.kernels.learning.values import Values
from mdpkit.kernels.learning.worlds import Outcome
from mdpkit.kernels.sampling import uniform
from mdpkit.kernels.table import Array

GRAVITY = 9.8

POLE_MASS, TOTAL_MASS, HALF_POLE, PUSH, CART_TICK = 0.1, 1.1, 0.5, 10.0, 0.02
TRACK_LIMIT, ANGLE_LIMIT = 2.4, 12 * 2 * pi / 360


class CartPole(NamedTuple):
    """The state is the cart's position and velocity, then the pole's angle and angular velocity."""

    observation: Array
    state: Array

    def reset(self, rng: Array) -> None:
        for axis in range(4):
            self.observation[axis] = self.state[axis] = 0.1 * uniform(rng) - 0.05

    def step(self, rng: Array, action: int) -> Outcome:
        state, seen = self.state, self.observation
        position, velocity, angle, spin = state[0], state[1], state[2], state[3]
        sine, cosine = _small_sine_and_cosine(angle)
        # The action is used last, so that the processor can compute these terms before the action is known.
        inverse_inertia = 1 / (HALF_POLE * (4 / 3 - POLE_MASS / TOTAL_MASS * cosine * cosine))
        centrifugal = POLE_MASS * HALF_POLE / TOTAL_MASS * spin * spin * sine
        free_spin = spin + CART_TICK * (GRAVITY * sine - cosine * centrifugal) * inverse_inertia
        push_spin = CART_TICK * PUSH / TOTAL_MASS * cosine * inverse_inertia
        new_spin, push = (
            (free_spin - push_spin, PUSH / TOTAL_MASS) if action else (free_spin + push_spin, -PUSH / TOTAL_MASS)
        )
        recoil = POLE_MASS * HALF_POLE / TOTAL_MASS * cosine * (new_spin - spin)
        seen[0] = state[0] = position = position + CART_TICK * velocity
        seen[1] = state[1] = velocity + CART_TICK * (centrifugal + push) - recoil
        seen[2] = state[2] = angle = angle + CART_TICK * spin
        seen[3] = state[3] = new_spin
        return 1.0, abs(position) > TRACK_LIMIT or abs(angle) > ANGLE_LIMIT, False

    def record_mask(self, q: Values, state: int) -> None:
        pass


def _small_sine_and_cosine(x: float) -> tuple[float, float]:
    """Taylor series: quicker than `sin` and `cos`, and as accurate up to the angle at which the pole falls."""
    x2 = x * x
    x4 = x2 * x2
    sine = (1 - x2 * (1 / 6)) + x4 * ((1 / 120 - x2 * (1 / 5040)) + x4 * (1 / 362880 - x2 * (1 / 39916800)))
    cosine = (1 - x2 * (1 / 2)) + x4 * ((1 / 24 - x2 * (1 / 720)) + x4 * (1 / 40320 - x2 * (1 / 3628800)))
    return x * sine, cosine


LEFT_WALL, RIGHT_WALL, FLAG, TOP_SPEED, ENGINE, SLOPE = -1.2, 0.6, 0.5, 0.07, 0.001, 0.0025


class MountainCar(NamedTuple):
    """The state is the position and the velocity."""

    observation: Array
    state: Array

    def reset(self, rng: Array) -> None:
        self.observation[0] = self.state[0] = 0.2 * uniform(rng) - 0.6
        self.observation[1] = self.state[1] = 0.0

    def step(self, rng: Array, action: int) -> Outcome:
        velocity = _clip(self.state[1] + ((action - 1) * ENGINE - cos(3 * self.state[0]) * SLOPE), TOP_SPEED)
        position = min(max(self.state[0] + velocity, LEFT_WALL), RIGHT_WALL)
        if position == LEFT_WALL and velocity < 0:
            velocity = 0.0
        self.observation[0] = self.state[0] = position
        self.observation[1] = self.state[1] = velocity
        return -1.0, position >= FLAG and velocity >= 0, False

    def record_mask(self, q: Values, state: int) -> None:
        pass


ARM_TIME_STEP, TOP_SPIN_1, TOP_SPIN_2 = 0.2, 4 * pi, 9 * pi

Arm = tuple[float, float, float, float]


class Acrobot(NamedTuple):
    """The state is the two angles, then their velocities. Each angle is seen as its cosine and sine."""

    observation: Array
    state: Array

    def reset(self, rng: Array) -> None:
        for axis in range(4):
            self.state[axis] = 0.2 * uniform(rng) - 0.1
        self.observe()

    def step(self, rng: Array, action: int) -> Outcome:
        state = self.state
        arm = _runge_kutta((state[0], state[1], state[2], state[3]), action - 1.0)
        state[0], state[1] = (arm[0] + pi) % (2 * pi) - pi, (arm[1] + pi) % (2 * pi) - pi
        state[2], state[3] = _clip(arm[2], TOP_SPIN_1), _clip(arm[3], TOP_SPIN_2)
        self.observe()
        high_enough = -cos(state[0]) - cos(state[0] + state[1]) > 1
        return 0.0 if high_enough else -1.0, high_enough, False

    def observe(self) -> None:
        for link in range(2):
            self.observation[2 * link] = cos(self.state[link])
            self.observation[2 * link + 1] = sin(self.state[link])
            self.observation[4 + link] = self.state[2 + link]

    def record_mask(self, q: Values, state: int) -> None:
        pass


def _runge_kutta(arm: Arm, torque: float) -> Arm:
    result, slope = arm, (0.0, 0.0, 0.0, 0.0)
    for reach, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        slope = _arm_slope(_along(arm, slope, reach * ARM_TIME_STEP), torque)
        result = _along(result, slope, weight * ARM_TIME_STEP)
    return result


def _along(arm: Arm, slope: Arm, time: float) -> Arm:
    return arm[0] + time * slope[0], arm[1] + time * slope[1], arm[2] + time * slope[2], arm[3] + time * slope[3]


def _arm_slope(arm: Arm, torque: float) -> Arm:
    """The equations of motion for two links of unit length, mass and inertia, with their centres at the middle."""
    angle_1, angle_2, spin_1, spin_2 = arm
    sine, cosine = sin(angle_2), cos(angle_2)
    inertia, coupling = 3.5 + cosine, 1.25 + 0.5 * cosine
    pull_2 = 0.5 * GRAVITY * sin(angle_1 + angle_2)
    pull_1 = 1.5 * GRAVITY * sin(angle_1) + pull_2 - (0.5 * spin_2 + spin_1) * spin_2 * sine
    drive = torque + coupling / inertia * pull_1 - 0.5 * spin_1 * spin_1 * sine - pull_2
    turning_2 = drive / (1.25 - coupling * coupling / inertia)
    return spin_1, spin_2, -(coupling * turning_2 + pull_1) / inertia, turning_2


def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
