from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.models.builders.counting import count_transitions
from mdpkit.models.labels import Labels

SMALL = st.integers(0, 2)


@given(st.lists(st.tuples(SMALL, SMALL, st.integers(-3, 3), SMALL), min_size=1, max_size=40), st.booleans())
def test_the_model_has_the_shares_and_mean_rewards_of_the_records(records, exact):
    sources, actions, rewards, successors = np.array(records).T
    counts = count_transitions(sources, actions, rewards * Fraction(1) if exact else rewards, successors)
    mdp = mk.MDP(counts.parts(Labels(range(3)), Labels(range(3), "action")))
    triples, pairs = Counter((s, a, to) for s, a, _, to in records), Counter(record[:2] for record in records)
    rows = list(mdp.transitions(exact))
    assert [row[:3] for row in rows] == sorted(triples)
    for s, a, to, chance, reward in rows:
        total = sum(record[2] for record in records if (*record[:2], record[3]) == (s, a, to))
        wanted = Fraction(triples[s, a, to], pairs[s, a]), Fraction(total, triples[s, a, to])
        assert (chance, reward) == (wanted if exact else pytest.approx(wanted))
    assert counts.successors[counts.of_record].tolist() == successors.tolist()


def test_large_numbers_do_not_overflow():
    large = np.array([2**31, 5, 2**31], np.uint32)
    counts = count_transitions(large, large, np.array([1.0, 2.0, 4.0]), large)
    assert [part.tolist() for part in counts[:5]] == [[5, 2**31]] * 3 + [[1, 2], [2, 5]]
