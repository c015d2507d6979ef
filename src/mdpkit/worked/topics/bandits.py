"""A multi-armed bandit, pull by pull: the estimates, which pulls explored, and how the next arm is chosen."""

from fractions import Fraction
from functools import partial
from typing import Any

from mdpkit.algebra.given import listed, number, proportion
from mdpkit.errors import ModelError
from mdpkit.kernels.learning.exploration import upper_bound
from mdpkit.models.labels import Label, Labels, tupled
from mdpkit.models.mdp import MDP
from mdpkit.worked.document import Equation, Formulas, Paragraph, Table
from mdpkit.worked.episodes import Replay
from mdpkit.worked.facts import Found, Working
from mdpkit.worked.inline import Given, Inline, Name, formula, joined, names
from mdpkit.worked.items import Item, Own, best_of
from mdpkit.worked.language import prose, say
from mdpkit.worked.model import Model, best_rows

MOST_ARMS = 100
STATE, END = "bandit", "end"


class Bandit:
    """`pulls` are [arm, reward]. The `arms` are a count, from 1, or a list; by default those that were pulled.

    It is a model of one state in which each episode is one step, so Q-learning gives the bandit's update.
    """

    def __init__(self, model: Model | None, pulls: Any, arms: Any = None, alpha: Any = None, initial: Any = 0) -> None:
        pulls = listed(pulls, "pulls")
        for pull in pulls:
            if not isinstance(pull, list | tuple) or len(pull) != 2 or not isinstance(tupled(pull[0]), Label):
                raise ModelError(f"A pull must be [arm, reward], not {pull!r}.")
        if arms is None:
            arms = dict.fromkeys(tupled(arm) for arm, _ in pulls)
            arms = sorted(arms) if all(isinstance(arm, int) for arm in arms) else list(arms)
        count = arms if isinstance(arms, int) else len(arms := listed(arms, "arms"))
        if not 0 < count <= MOST_ARMS:
            raise ModelError(f"A bandit has from 1 to {MOST_ARMS} arms.")
        self.arms = Labels.of(range(1, arms + 1) if isinstance(arms, int) else map(tupled, arms), "arm")
        mdp = MDP.from_transitions([(STATE, arm, END, 1, 1) for arm in self.arms], 1)
        episodes = [[(STATE, self.arms.typed(arm), reward, END)] for arm, reward in pulls]
        initial = {STATE: initial} if isinstance(initial, dict) else initial
        self.replay = Replay(Model(mdp), episodes, "q-learning" if alpha is not None else "monte-carlo", alpha, initial)


def bandit(problem: Bandit, epsilon: Any = None, confidence: Any = None) -> Working:
    replay, arms = problem.replay, problem.arms
    current = {arm: Item("initial", (row,), replay.first_q(row)) for row, arm in enumerate(arms)}
    starts = [[Name(arm), ": ", Given(item.answer)] for arm, item in current.items()]
    first: Inline = joined(starts, "; ") if isinstance(replay.initial, dict) else Given(replay.initial)
    rule = say("bandit.averages") if replay.alpha is None else say("bandit.constant", alpha=Given(replay.alpha))
    yield Paragraph(prose(say("bandit.arms", arms=names(arms), first=first), rule), given=True)
    step = "[r - Q(a)] / N(a)" if replay.alpha is None else "α [r - Q(a)]"
    yield Formulas([Equation(formula("Q_{new}(a)", new=say("symbol.new")), [formula(f"Q(a) + {step}")])])

    rows: list[list[Inline]] = []
    records, tries, explored = [], dict.fromkeys(arms, 0), []
    for time, update in enumerate(replay.updates, 1):
        arm, greedy = update.action, _best(current)
        yield Item(f"greedy_{time}", (), greedy, best_of(current), arms)
        follows = partial(_moved, current[arm], update.reward, update.rate)
        current = current | {arm: Item(f"Q_{time}", (arm,), update.after, follows)}
        yield current[arm]
        tries[arm] += 1
        if arm not in greedy:
            explored.append(time)
        found: list[Inline] = [names(greedy), Given(tries[arm]), update.before, update.after]
        rows.append([str(time), Name(arm), Given(update.reward), *found])
        pull = {"number": str(time), "action": arm, "reward": update.reward, "alpha": update.rate}
        records.append(pull | {"before": update.before, "after": update.after})
    header: list[Inline] = [formula("t"), formula("a"), formula("r"), say("column.greedy-before"), formula("N(a)")]
    header += [say(f"column.{when}", values=formula("Q(a)")) for when in ("before", "after")]
    yield Table(header, rows, given=3, records=records)
    yield Paragraph(say("bandit.explored", steps=names(explored)) if explored else say("bandit.all-greedy"))
    yield from _next_pull(current, tries, epsilon, confidence)
    yield Found({"estimate": lambda arm: current[arms.typed(arm)].answer, "greedy_arm": names(_best(current))})


def _best(items: dict[Label, Item]) -> tuple[Label, ...]:
    arms = list(items)
    return tuple(arms[row] for row in best_rows(dict(enumerate(item.answer for item in items.values()))))


def _moved(before: Item, reward: Fraction, rate: Fraction, own: Own) -> Any:
    return own(before) + rate * (reward - own(before))


def _next_pull(estimates: dict[Label, Item], tries: dict[Label, int], epsilon: Any, confidence: Any) -> Working:
    """The last estimates, with the chances of ε-greedy and the bounds of UCB if they are asked for."""
    from mdpkit.learning.replay import epsilon_greedy

    arms, total = list(estimates), sum(tries.values())
    last = {arm: Item("Q", (arm,), item.answer, partial(_same, item)) for arm, item in estimates.items()}
    columns: list[tuple[Inline, dict[Label, Item]]] = [(formula("Q(a)"), last)]

    def item(symbol: str, arm: Label, work: Any) -> Item:
        return Item(symbol, (arm,), work(arm, lambda each: each.answer), partial(work, arm))

    def chance(arm: Label, own: Own) -> Any:
        return epsilon_greedy([*map(own, last.values())], epsilon)[arms.index(arm)]

    def bound(arm: Label, own: Own) -> Any:
        return upper_bound(own(last[arm]), tries[arm], total, confidence)

    if epsilon is not None:
        epsilon = proportion(epsilon, "epsilon")
        yield Paragraph(say("bandit.epsilon", epsilon=Given(epsilon)), given=True)
        columns.append((formula("P(a)"), {arm: item("P", arm, chance) for arm in arms}))
    if confidence is not None:
        if (confidence := number(confidence, "confidence")) < 0:
            raise ModelError(f"confidence must be 0 or more, not {confidence}.")
        yield Paragraph(say("bandit.ucb", confidence=Given(confidence), total=Given(total)), given=True)
        columns.append((formula("U(a)"), bounds := {arm: item("U", arm, bound) for arm in arms}))
    rows: list[list[Inline]] = [
        [Name(arm), Given(tries[arm]), *(items[arm].answer for _, items in columns)] for arm in arms
    ]
    yield Table([formula("a"), formula("N(a)"), *(header for header, _ in columns)], rows, say("bandit.table"))
    for _, items in columns:
        yield from (each for each in items.values() if each.answer != float("inf"))
    if confidence is not None:
        yield Paragraph(say("bandit.ucb-choice", arms=names(_best(bounds))))
        yield Item("UCB", (), _best(bounds), best_of(bounds), arms)


def _same(item: Item, own: Own) -> Any:
    return own(item)
