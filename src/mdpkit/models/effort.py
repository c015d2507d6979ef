"""A rough guess at what a model costs to solve in fractions."""

import math
from itertools import pairwise

from mdpkit.models.mdp import MDP
from mdpkit.rational import fraction


def is_quick_in_fractions(mdp: MDP, microseconds: int) -> bool:
    """Whether one exact solve should take no longer than about this."""
    operations = len(mdp.states) ** 2.5 + 30 * len(mdp.table.successors)
    if operations > microseconds:
        return False
    # The values' denominators are about as long as those of all the states' equations together.
    table, discount = mdp.numbers(exact=True).table, fraction(mdp.discount or 1)
    rows = (table.probabilities[first:last] for first, last in pairwise(table.starts.tolist()))
    lengths = [math.log2(discount.denominator * math.lcm(*(chance.denominator for chance in row))) for row in rows]
    bits = len(mdp.states) * sum(lengths) / max(len(lengths), 1)
    return bool(operations * (1 + bits / 1000) ** 2 <= microseconds)
