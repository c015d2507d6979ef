"""The arrays that hold a model."""

from copy import deepcopy

import numpy as np

import mdpkit as mk


def test_a_copy_of_a_table_is_read_only_too():
    table = mk.example("courier").table
    for original, copied in zip(table, deepcopy(table), strict=True):
        assert np.array_equal(original, copied)
        assert not copied.flags.writeable
