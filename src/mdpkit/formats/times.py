"""Reads a column of times: numbers, or dates as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from unicodedata import normalize

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import shortened
from mdpkit.formats.spreadsheets.columns import Cells, as_list, distinct
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.kernels.table import Array

DAY = 86_400  # seconds
ORDERS = ("dmy", "mdy", "ymd")
MONTHS = (  # English, French, German and Spanish, without accents; the first three or more letters are enough
    "january janvier januar enero",
    "february fevrier februar febrero",
    "march mars marz marzo",
    "april avril abril",
    "may mai mayo",
    "june juin juni junio",
    "july juillet juli julio",
    "august aout agosto",
    "september septembre septiembre",
    "october octobre oktober octubre",
    "november novembre noviembre",
    "december decembre dezember diciembre",
)

_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d*)?(?:e[+-]?\d+)?|\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?", re.IGNORECASE)
_COUNTED = re.compile(r"(?:t|w|day|week|month|year|visit|step|period|round)[ _]?(\d+)")
_CLOCK = re.compile(
    r"t?(\d\d?)[:h](\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?\s*(?:z|utc|gmt)?(?:([+-]\d\d):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_QUARTER = re.compile(r"(?=.*?(\d{4}))(?:\d{4}\W*q([1-4])|q([1-4])\W*\d{4})")
_WEEK = re.compile(r"(\d{4})\W*w(\d\d?)")


def read_times(sheet: Sheet, name: str, date_order: str | None = None) -> dict[str, Array]:
    """The column as numbers, with dates in days and NaN for an empty cell.

    03/04/2024 can be read in two ways, so this gives a reading for each order of day, month and year that fits all.
    """
    cells = sheet.cells[name]
    if (days := _timestamps(cells)) is not None:
        return {"ymd": days}
    if _are_numbers(cell for cell in as_list(cells[:1000]) if cell != ""):
        return {"": sheet.numbers(name)[0].astype(float)}
    column = distinct([cells])
    readings: dict[str, list[float]] = {order: [] for order in ([date_order] if date_order else ORDERS)}
    for code, cell in enumerate(column.cells):
        fitting = {}
        for order in readings:
            with suppress(ValueError, OverflowError):
                fitting[order] = _days(cell, order)
        if not fitting:
            cause = "is not a date" if len(readings) == len(ORDERS) else f"is not a date in the order {min(readings)}"
            place = sheet.place(column.first_row(code))
            raise ModelError(f"{place}: the {name} {shortened(cell)} {cause}. A date such as 2024-03-31 always works.")
        readings = {order: readings[order] for order in fitting}
        for order, day in fitting.items():
            readings[order].append(day)
    # 24/01/15 fits with the year first or last. Days that are read as years spread a log over decades.
    spans = {order: np.ptp([day for day in days if day == day] or [0]) for order, days in readings.items()}
    if "ymd" in spans and spans["ymd"] > min(spans.values()):
        del readings["ymd"]
    return {order: np.array(days)[column.codes] for order, days in readings.items()}


def _are_numbers(cells: Any) -> bool:
    return all(_NUMBER.fullmatch(str(cell).strip()) for cell in cells)


def _timestamps(cells: Cells) -> Array | None:
    """A column in one step, if Arrow holds it as dates, or as text in the form of ISO 8601."""
    if isinstance(cells, list):
        return None
    import pyarrow
    from pyarrow import types

    if not (types.is_timestamp(cells.type) or types.is_date(cells.type) or "string" in str(cells.type)):
        return None
    try:
        cells[:1].cast(pyarrow.timestamp("us"), safe=False)  # a cast that fails is slow on a whole column
        microseconds = cells.cast(pyarrow.timestamp("us"), safe=False).cast("int64")
    except pyarrow.ArrowInvalid:
        return None
    return np.asarray(microseconds.to_numpy() / (1e6 * DAY))


def _days(cell: Any, order: str) -> float:
    """Days since 1970. A `ValueError` means that the cell is no date in this order."""
    match cell:
        case datetime():
            return cell.replace(tzinfo=cell.tzinfo or UTC).timestamp() / DAY
        case date():
            return (cell - date(1970, 1, 1)).days
        case time():
            return _days(datetime.combine(date(1970, 1, 1), cell), order)
        case timedelta():
            return cell.total_seconds() / DAY
        case "":
            return np.nan
    text = re.sub("[\u0300-\u036f]", "", normalize("NFKD", str(cell)[:100])).casefold().strip()
    if counted := _COUNTED.fullmatch(text):
        return float(counted[1])
    if not (clock := _CLOCK.search(text)):
        return _days(_date(text, order), order)
    day = text[: clock.start()].strip()
    return (_days(_date(day, order), order) if day else 0) + _seconds(*clock.groups("")) / DAY


def _seconds(hour: str, minute: str, second: str, half: str, zone_hours: str, zone_minutes: str) -> float:
    if int(hour) > (12 if half else 24) or int(minute) > 59:
        raise ValueError
    hours = int(hour) % 12 + (12 if half == "p" else 0) if half else int(hour)
    zone = 60 * int(zone_hours or 0) + int(zone_hours[:1] + (zone_minutes or "0"))
    return 60 * (60 * hours + int(minute) - zone) + float(second or 0)


def _date(text: str, order: str) -> date:
    if quarter := _QUARTER.fullmatch(text):
        return date(int(quarter[1]), 3 * int(quarter[2] or quarter[3]) - 2, 1)
    if week := _WEEK.fullmatch(text):
        return date.fromisocalendar(int(week[1]), int(week[2]), 1)
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de|at)\b", " ", _WEEKDAY.sub("", text))
    numbers, words = re.findall(r"\d+", text), re.findall("[a-z]+", text)
    if len(words) == 1:
        return _with_named_month(numbers, _month(words[0]))
    if words or len(numbers) not in (2, 3):
        raise ValueError
    if len(numbers) == 2:  # a month of a year
        month, year = sorted(numbers, key=len)
        if len(year) != 4:
            raise ValueError
        return date(int(year), int(month), 1)
    if len(numbers[0]) == 4:
        order = "ymd"
    parts = dict(zip(order, numbers, strict=True))
    return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))


def _with_named_month(numbers: Sequence[str], month: int) -> date:
    if len(numbers) == 1:
        return date(_year(numbers[0]), month, 1)
    day, year = reversed(numbers) if numbers and len(numbers[0]) == 4 else numbers
    return date(_year(year), month, int(day))


def _month(word: str) -> int:
    (month,) = {at for at, names in enumerate(MONTHS, 1) if len(word) > 2 and f" {word}" in f" {names}"}
    return month


def _year(digits: str) -> int:
    """Two digits stand for a year from 1969 to 2068, as in POSIX."""
    if len(digits) not in (2, 4):
        raise ValueError
    return int(digits) if len(digits) == 4 else 1969 + (int(digits) - 69) % 100
