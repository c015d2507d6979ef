"""The iterates and counts of well-known problems. Their thresholds are with the tests of sensitivity."""

from worked.reading import assert_shows

import mdpkit as mk


def test_iterative_evaluation_of_the_four_by_four_gridworld():
    third = ["-2.4375", "-2.9375", "-3.0000", "-2.4375", "-2.8750", "-3.0000", "-2.9375"]
    tenth = ["-6.1380", "-8.3524", "-8.9673", "-6.1380", "-7.7374", "-8.4278", "-8.3524"]
    limit = [-14, -20, -22, -14, -18, -20, -20]
    cells = [divmod(position, 4) for position in range(1, 15)]  # the second half mirrors the first
    sweeps = zip(cells, third + third[::-1], tenth + tenth[::-1], strict=True)
    assert_shows(
        mk.explain("gridworld-4x4", policy="uniform", sweeps=[3, 10]),
        *(f"{cell} {early} {late}" for cell, early, late in sweeps),
        *(f"{cell} {value}.0000" for cell, value in zip(cells, limit + limit[::-1], strict=True)),
    )


def test_the_forests_fourth_iterate_is_far_from_its_optimum():
    key = mk.explain("forest", discount=0.96, sweeps=4, digits=8)
    assert_shows(
        key,
        "4 5.93215488 9.38815488 13.38815488",
        *(f"... {v} wait" for v in ("74.64960000", "78.10560000", "82.10560000")),
    )


def test_the_forests_stages():
    key = mk.explain("forest", discount=0.9, horizon=3)
    assert_shows(
        key,
        "0 ... wait, cut",
        "1 ... cut",
        "1 0.0000 1.0000 4.0000",
        "2 0.8100 3.2400 7.2400",
        "3 2.6973 5.9373 9.9373",
    )


def test_the_inventorys_stages():
    key = mk.explain("inventory", discount=1, horizon=3, exact=True)
    assert_shows(key, "1 0 5 6 5", "2 2 25/4 10 21/2", "3 67/16 129/16 97/8 227/16")


def test_the_two_state_example_takes_162_sweeps():
    key = mk.explain("two-state", tolerance=0.01, stop="policy-bound", digits=8)
    assert_shows(key, "... synchronous 162 -8.56650530 -19.99507673 ...")


def test_the_car_rental_takes_five_policies():
    key = mk.explain("car-rental", policy=0, states=[(10, 10)])
    assert_shows(key, "... 574.9483 0", "... Evaluations: 5. Changes of policy: 4.")
