"""The text of a figure: its own words, the user's labels, numbers, and fonts that can show them."""

import math
import unicodedata
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams

from mdpkit.errors import check_choice, check_count
from mdpkit.kernels.table import Array, Number
from mdpkit.models.labels import Label
from mdpkit.rational import fraction
from mdpkit.render.decimals import places_of, rounded
from mdpkit.words import LANGUAGES, translate

LONGEST_LABEL = 48  # characters
MOST_DIGITS = 15
LARGEST_GIVEN, LONGEST_GIVEN, SIMPLEST = 10**9, 6, 100  # the size, decimals and denominator of a number written in full
FIRST_CJK = "\u2e80"
CHINESE = ("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "PingFang SC", "Microsoft YaHei", "SimHei")
JAPANESE = ("Noto Sans CJK JP", "Noto Sans JP", "Source Han Sans JP", "Hiragino Sans", "Yu Gothic", "IPAexGothic")
OTHER_CJK = ("Malgun Gothic", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback", "Arial Unicode MS")


@dataclass(frozen=True)
class Words:
    lang: str
    names: Mapping[Label, str]  # what to write for some labels

    def __post_init__(self) -> None:
        check_choice("language", self.lang, LANGUAGES)

    def say(self, key: str, *fields: object) -> str:
        return translate("figures", key, self.lang).format(*fields)

    def label(self, label: Label) -> str:
        """A label on one line, without its middle if it is too long."""
        if label in self.names:
            text = str(self.names[label])
        else:
            text = f"({', '.join(map(self.label, label))})" if isinstance(label, tuple) else str(label)
        text = "".join(" " if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in text)
        half = LONGEST_LABEL // 2
        return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"

    def number(self, value: Number, format: str = ".4g") -> str:
        if not math.isfinite(value := float(value)):
            return "?" if math.isnan(value) else "∞" if value > 0 else "−∞"
        text = f"{value:.0f}" if format == ".4g" and 1e4 <= abs(value) < 1e7 else f"{value:{format}}"
        digits, _, power = text.partition("e")
        digits = digits.lstrip("+-") if float(digits) == 0 else digits
        return self.localised(digits + (f"e{int(power)}" if power else ""))

    def given(self, value: Number) -> str:
        """A number of the problem, in full if that is short: 1250.5, or 1/3."""
        if math.isfinite(value) and abs(exact := fraction(value)) < LARGEST_GIVEN:
            if (places := places_of(exact, LONGEST_GIVEN)) is not None:
                return self.localised(rounded(exact, places))
            if exact.denominator < SIMPLEST:
                return self.localised(str(exact))
        return self.number(value)

    def signed(self, value: Number) -> str:
        return f"+{self.given(value)}" if value > 0 else self.given(value)

    def localised(self, numeral: str) -> str:
        return numeral.replace("-", "−").replace(".", self.say("decimal-mark"))

    def formatter(self, values: Array, digits: int | None = None) -> Callable[[Number], str]:
        """A function that writes all the values with the same decimals: `digits`, or enough to tell them apart."""
        if digits is None:
            return partial(self.number, format=_format_for(values[np.isfinite(values)]))
        return partial(self.number, format=f".{check_count('digits', digits, most=MOST_DIGITS)}f")

    def font(self, text: str) -> dict[str, Any]:
        """The properties under which Matplotlib shows this text as it is."""
        fallback = _cjk_fonts(self.lang == "ja") if max(text, default="") >= FIRST_CJK else []
        return {"family": [*rcParams["font.family"], *fallback], "parse_math": False, "usetex": False}


def _format_for(values: Array) -> str:
    size = np.abs(values).max(initial=0)
    if size >= 1e7 or 0 < size < 1e-3:
        return ".3g"
    if np.abs(values - values.round()).max(initial=0) < 1e-6:
        return ".0f"
    scale = np.clip(10 * np.ptp(values) or size, size / 100, size)
    return f".{max(0, 3 - math.ceil(math.log10(scale) - 1e-6))}f"


@cache
def _cjk_fonts(japanese_first: bool) -> list[str]:
    """One installed font for each of the two languages, since each lacks some of the other's characters."""
    manager = font_manager.fontManager
    if not {*CHINESE, *JAPANESE, *OTHER_CJK} & set(manager.get_font_names()):
        _list_new_fonts()
    installed = set(manager.get_font_names())
    groups = (JAPANESE, CHINESE, OTHER_CJK) if japanese_first else (CHINESE, JAPANESE, OTHER_CJK)
    firsts = (next((name for name in group if name in installed), None) for group in groups)
    found = [name for name in firsts if name]
    if not found:
        warnings.warn("No font has Chinese or Japanese characters. Install one, such as Noto Sans CJK.", stacklevel=1)
    return found


def _list_new_fonts() -> None:
    """Matplotlib keeps its list of fonts on disk, and does not notice one that was installed later."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        try:
            manager.addfont(path)
        except (OSError, RuntimeError):
            continue  # Matplotlib left it out because it cannot use it
