"""Reads a spreadsheet of responses, and finds the variant, the question and the item that each row is about."""

from collections.abc import Sequence

from mdpkit.course.assignment import Variant
from mdpkit.course.rosters import text_rows
from mdpkit.course.typed import Lookup, Vocabulary, simplified
from mdpkit.errors import ModelError, suggestion
from mdpkit.formats.files import FilePath, naming
from mdpkit.formats.numerals import shortened
from mdpkit.formats.spreadsheets.headings import NoHeaderError, Wanted
from mdpkit.formats.spreadsheets.reader import read_sheet

RESPONSES = Wanted(
    ("variant", "item", "response"),
    ("question",),
    headings={"variant": "variante studentid student id", "response": "answer réponse reponse", "item": "élément"},
)


class Responses:
    """The rows of a spreadsheet of responses, by student."""

    def __init__(self, path: FilePath, variants: Sequence[Variant], encoding: str = "utf-8") -> None:
        ids = [variant.student.id for variant in variants]
        # A spreadsheet program drops an id's leading zeros.
        students = Lookup([*((id, id) for id in ids), *((id.lstrip("0") or id, id) for id in ids)])
        self.path = path
        self.rows: dict[str, list[tuple[int, dict[str, str]]]] = {}
        with naming(path):
            try:
                self.sheet = read_sheet(path, RESPONSES, encoding)
            except NoHeaderError:
                raise ModelError("No header names the columns variant, question, item and response.") from None
            for position, row in text_rows(self.sheet):
                if not row["response"] or (row["variant"].casefold(), row["item"].casefold()) == ("variant", "item"):
                    continue
                id = students.get(row["variant"]) or students.get(row["variant"].lstrip("0").removesuffix(".0"))
                if id is None:
                    raise ModelError(f"{self.sheet.place(position)}: {_unknown('variant', row['variant'], ids)}")
                self.rows.setdefault(id, []).append((position, row))
            if not self.rows:
                raise ModelError("There are no responses under the header.")

    def of(self, variant: Variant) -> dict[tuple[str, str], str]:
        """One student's responses, by the question and the item as the key names them."""
        items = _Items(variant)
        found: dict[tuple[str, str], tuple[int, str]] = {}
        with naming(self.path):
            for position, row in self.rows.get(variant.student.id, []):
                try:
                    place = items.find(row.get("question", ""), row["item"])
                except ModelError as error:
                    raise ModelError(f"{self.sheet.place(position)}: {error}") from None
                first, response = found.setdefault(place, (position, row["response"]))
                if response != row["response"]:
                    rows = self.sheet.place(first, position)
                    raise ModelError(f"{rows} give different responses to {place[1]}. Delete one.")
        return {place: response for place, (_, response) in found.items()}


class _Items:
    """The items of one variant, by any name that they may be typed under."""

    def __init__(self, variant: Variant) -> None:
        vocabulary = Vocabulary(variant.scheme)
        self.names: dict[str, list[tuple[str, str]]] = {}
        for question, item, _ in variant.scheme.answers:
            self.names.setdefault(question, []).extend((name, item.name) for name in vocabulary.item_names(item))
        self.lookups = {question: Lookup(names) for question, names in self.names.items()}
        self.by_hand = variant.by_hand

    def find(self, question: str, item: str) -> tuple[str, str]:
        numbers = self._numbers(question)
        found = [(number, name) for number in numbers if (name := self.lookups[number].get(item)) is not None]
        if not found:
            raise _unknown("item", item, [name for number in numbers for _, name in self.names[number]])
        if len(found) > 1:
            raise ModelError(f"{item} is asked in questions {found[0][0]} and {found[1][0]}. Say which is meant.")
        return found[0]

    def _numbers(self, question: str) -> list[str]:
        """The questions that may be meant. A spreadsheet program turns 3.2 into 3,2, and 3.10 into 3.1."""
        if question in self.names:
            return [question]
        text = simplified(question).replace(",", ".").casefold().removeprefix("question").removeprefix("q")
        text = text.strip(".").removesuffix(".0")
        numbers = [
            each for each in self.names if text in ("", each.casefold(), each.rstrip("0") if "." in each else "")
        ]
        if not numbers and text in self.by_hand:
            raise ModelError(f"Question {text} has a written answer, to be marked by hand. Leave its rows out.")
        if not numbers:
            raise _unknown("question", question, list(self.names))
        return numbers


def _unknown(kind: str, name: str, known: list[str]) -> ModelError:
    if not name:
        return ModelError(f"The {kind} is missing. Repeat it in every row that it applies to.")
    return ModelError(f"There is no {kind} {shortened(name)}.{suggestion(name, known) or ' answers.csv lists them.'}")
