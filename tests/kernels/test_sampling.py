import numpy as np
import pytest

import mdpkit as mk
from mdpkit import engine
from mdpkit.engine.compiler import compile_kernel
from mdpkit.kernels import sampling

MODEL = mk.MDP.from_transitions([("a", "go", "a", 0.2, 0), ("a", "go", "b", 0.5, 0), ("a", "go", "c", 0.3, 0)])
CUMULATIVE = np.cumsum([0, 0.25, 0, 0.75, 0])


def test_the_generator_is_splitmix64():
    rng = np.array([1234567], np.uint64).data
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [sampling.uniform(rng) for _ in published] == [(bits >> 11) / 2**53 for bits in published]


@pytest.mark.parametrize(
    ("draw", "args", "shares"),
    [
        (sampling.below, (4,), [0.25] * 4),
        (sampling.draw_entry, (MODEL.table, 0), [0.2, 0.5, 0.3]),
        (sampling.draw_between, (np.array([1, 0, 0.6, 0.4, 0]), 1, 5), [0, 0, 0.6, 0.4]),
        (sampling.draw_start, (CUMULATIVE,), [0, 0.25, 0, 0.75]),
    ],
)
def test_draws_have_the_right_shares_and_agree_when_compiled(draw, args, shares):
    native, first, second = compile_kernel(draw), sampling.generator(5), sampling.generator(5)
    interpreted = [draw(first.data, *map(engine.dispatch._for_interpreter, args)) for _ in range(5000)]
    assert interpreted == [native(second, *args) for _ in interpreted]
    assert np.bincount(interpreted) / 5000 == pytest.approx(shares, rel=0.1)


def test_seeds_and_streams_differ():
    states = [sampling.generator(*key)[0] for key in [(0,), (1,), (0, "world"), (None,), (None,)]]
    assert len(set(states)) == len(states)
