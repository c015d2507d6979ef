"""Figures over the states' coordinates: no state is hidden, and axes can be chosen by name."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import mdpkit as mk
from mdpkit.render.figures import picture
from mdpkit.render.figures.drawing.palette import AREAS

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def staying(actions, rewards=None):
    """A solution in which each state has one action, which stays there."""
    rows = [(state, action, state, 1, (rewards or {}).get(state, 0)) for state, action in actions.items()]
    return mk.solve(mk.MDP.from_transitions(rows, 0.5))


def drawn(thing, kind, **options):
    return mk.plot(thing, kind, ax=Figure().add_subplot(), **options)


def colours(ax):
    """The colours in the cells, from the bottom row up."""
    return [["#" + bytes(pixel[:3]).hex() for pixel in row] for row in np.asarray(ax.images[0].get_array())]


def test_a_cell_shows_the_action_of_each_of_its_states():
    solution = staying({(0, 0, 0): "order", (0, 0, 1): "wait", (1, 0, 0): "wait"})
    ax = drawn(solution, "policy", coordinates=lambda state: state[:2])
    assert colours(ax) == [[AREAS[0], AREAS[1], AREAS[1], AREAS[1]]]
    assert "several states" in ax.get_xlabel()


def test_labels_that_are_the_same_numbers_share_a_cell():
    assert colours(drawn(staying({(0, 1): "order", ("0", "1.0"): "wait"}), "policy")) == [list(AREAS[:2])]


def test_an_end_does_not_blank_the_cell_that_it_shares():
    solution = mk.solve(mk.MDP.from_transitions([((0, 0, 0), "go", (0, 0, 1), 1, 1)], 0.5))
    assert colours(drawn(solution, "policy", coordinates=lambda state: state[:2])) == [[AREAS[0]]]


@given(st.lists(st.tuples(st.sampled_from([0, 1, 1e-9, 1e6]), st.integers(0, 2)), min_size=1, max_size=7))
@settings(max_examples=15)
def test_every_value_and_action_has_its_colour_somewhere(places):
    states = range(len(places))
    solution = staying({state: f"a{state}" for state in states}, {state: state + 1 for state in states})
    for kind in ("policy", "values"):
        ax = drawn(solution, kind, coordinates=places.__getitem__)
        assert len({colour for row in colours(ax) for colour in row} - {"#000000"}) == len(places)


@pytest.mark.parametrize("kind", ["policy", "values"])
def test_one_unusual_state_among_more_than_there_are_pixels_can_be_seen(kind):
    def figure(unusual):
        actions = dict.fromkeys(product(range(2000), range(2)), "wait") | dict.fromkeys([(0, 0), unusual], "order")
        return picture(staying(actions, dict.fromkeys([(0, 0), unusual], 1)), "png", kind)

    plain = figure((0, 0))
    assert figure((1001, 0)) != plain
    assert figure((1002, 0)) != plain


def test_axes_placed_by_hand_get_every_layer():
    ax = Figure().add_axes((0.1, 0.1, 0.8, 0.8))
    mk.plot(staying({(0, 0, 0): "order", (0, 0, 1): "wait"}), "policy", ax=ax)
    assert [colours(layer) for layer in ax.figure.axes] == [[[AREAS[0]]], [[AREAS[1]]]]


@pytest.fixture(scope="module")
def shop():
    rows = [(state, "order" if state[0] < state[3] else "wait", state, 1, 0) for state in product(range(3), repeat=4)]
    return mk.solve(mk.MDP.from_transitions(rows, 0.5).with_axes("stock", "day", "price", "demand"))


def test_axes_are_chosen_and_fixed_by_name(shop):
    wait, order = AREAS[:2]
    ax = drawn(shop, "policy", where={"day": 1, "price": 0})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("stock", "demand")
    assert colours(ax) == [[wait, wait, wait], [order, wait, wait], [order, order, wait]]
    ax = drawn(shop, "policy", coordinates=["demand", "stock"], where={"stock": range(2)}, names={"stock": "kg"})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("demand", "kg")
    assert colours(ax) == [[wait, order, order], [wait, wait, order]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coordinates": ["stok"]}, "Did you mean 'stock'"),
        ({"where": {"dya": 1}}, "Did you mean 'day'"),
        ({"where": {"day": 7}}, "no state with day = 7"),
        ({"where": {"day": "Monday"}}, "no state with day = 'Monday'"),
        ({"where": {"day": [0, 1]}}, "one, two or three coordinates"),
        ({"where": 3}, "where must be"),
    ],
)
def test_a_wrong_choice_of_axes_is_named(shop, options, message):
    with pytest.raises(mk.ModelError, match=message):
        drawn(shop, None, **options)


def test_axes_stay_when_a_parameter_changes():
    assert mk.example("forest").with_axes("years").with_parameters(ages=4).axes == ("years",)
    with pytest.raises(mk.ModelError, match="a name of its own"):
        mk.example("forest").with_axes("age", "age")
