"""The answers of a replay as items. Each follows from the student's own table as it stood before that update."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mdpkit.worked.episodes import Replay
from mdpkit.worked.items import Item, Own
from mdpkit.worked.model_items import q_items

if TYPE_CHECKING:
    from mdpkit.learning.replay.tabular import Entry, Update


class UpdateItems:
    """The target, or the TD error, and the new value of each update."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.items: list[Item] = []
        self.latest: dict[Entry, Item] = {}
        error = None
        for update in replay.updates:
            number = replay.number(update)
            if update.trace is None:
                self.items.append(target := self._target(update))
                follows = partial(_moved_towards, self.current(update.entry), target, update.rate)
            else:
                if error is None or error.symbol != f"δ_{number}":  # one error serves all the pairs of a transition
                    self.items.append(error := self._error(update))
                follows = partial(moved_by, self.current(update.entry), error, update.rate * update.trace)
            table, row = update.entry
            symbol = f"{replay.letter}_{number}^{table}" if table else f"{replay.letter}_{number}"
            self.latest[update.entry] = Item(symbol, replay.arguments(row), update.after, follows)
            self.items.append(self.latest[update.entry])

    def current(self, entry: "Entry") -> Item:
        return self.latest.get(entry) or Item("initial", entry, self.replay.first_q(entry[1]))

    def _target(self, update: "Update") -> Item:
        read, discount = [*map(self.current, update.bootstrap.entries)], self.replay.model.discount

        def follows(own: Own) -> Any:
            target = update.bootstrap.value([*map(own, read)])
            for reward in reversed(update.rewards):
                target = reward + discount * target
            return target

        return Item(f"target_{self.replay.number(update)}", (), update.target, follows if read else None)

    def _error(self, update: "Update") -> Item:
        target, taken = self._target(update), self.current(("", self.replay.model.row(update.state, update.action)))
        error = update.target - taken.answer
        return Item(f"δ_{self.replay.number(update)}", (), error, lambda own: own(target) - own(taken))

    def final(self, symbol: str) -> dict[int, dict[int, Item]]:
        """The last table, by state and row. An entry follows from its last update, in each table that there is."""
        replay = self.replay

        def mean(row: int, own: Own) -> Any:
            return sum(own(self.current((table, row))) for table in replay.table_names) / len(replay.table_names)

        updated = {row for _, row in self.latest}
        return {
            state: {
                row: replace(
                    item, arguments=replay.arguments(row), follows=partial(mean, row) if row in updated else None
                )
                for row, item in q_items(replay.model, symbol, state, replay.q(state)).items()
            }
            for state in replay.model.states
        }


def _moved_towards(before: Item, target: Item, rate: Any, own: Own) -> Any:
    return own(before) + rate * (own(target) - own(before))


def moved_by(before: Item, error: Item, share: Any, own: Own) -> Any:
    return own(before) + share * own(error)
