from fractions import Fraction as F

import pytest

import mdpkit as mk
from mdpkit.worked.expressions import figure, holds
from mdpkit.worked.inline import Given
from mdpkit.worked.model import Model
from mdpkit.worked.topics import facts_of

FACTS = facts_of(Model(mk.example("courier")))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("best(d) == up", True),
        ("best(d) is 'up' and best(a) = right", True),
        ("best(d) != up or terminal.H < -1", False),
        ("not (up in best(a))", True),
        ("best(b) in [up, right]", True),
        ("V(a) == V(c) == 219/236", True),
        ("0 < V(d) ≤ V(b) < 70%", False),
        ("abs(Q(b, right) - Q(b, up)) > 0.03", True),
        ("success + 0.1 + 0.1 == 1", True),
        ("first_positive(d) == distance(d, M)", True),
        ("first_positive(d) != none", True),
        ("slip == sideways", True),
    ],
)
def test_conditions(condition, expected):
    assert holds(condition, FACTS) is expected


def test_tied_actions_are_a_set():
    facts = facts_of(Model(mk.example("treasure", n=2)))
    assert holds("down in best((0, 0)) and best(0, 0) == [down, right] and best(0,0) != down", facts)


@pytest.mark.parametrize(
    ("placeholder", "expected"),
    [
        ("1-success", Given(F(1, 5))),
        ("(1 - success) / 2", Given(F(1, 10))),
        ("-discount^2 × terminal.H", Given(F(81, 100))),
        ("V(a) - Q(a, left)", F(50, 236)),
        ("up/down", "{up/down}"),
        ("r + V(s)", "{r + V(s)}"),
        ("1 + γ V(s)", "{1 + γ V(s)}"),
    ],
)
def test_arithmetic(placeholder, expected):
    assert figure(placeholder, FACTS) == expected


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("sucess > 0", "Did you mean 'success'"),
        ("sucess == 0.8", "Did you mean 'success'"),
        ("bset(d) == up", "Did you mean 'best'"),
        ("V(z) > 0", "no state 'z'"),
        ("V(a)", "is not a condition"),
        ("best(d) > 0", "needs a number"),
        ("1 / (success - 0.8) > 0", "divides by zero"),
        ("9^9^9^9 > 0", "too large"),
        ("V(a) >", "cannot be read"),
        ("abs > 1", "cannot be read"),
        ("__import__('os').getcwd() == 1", "cannot be read"),
        ("(" * 140 + "1" + ")" * 140, "is not a condition"),
        ("1 + " * 100 + "1 > 0", "up to 300 characters"),
        (3, "must be text"),
    ],
)
def test_faults_are_named(condition, message):
    with pytest.raises(mk.ModelError, match=message):
        holds(condition, FACTS)
