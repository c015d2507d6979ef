"""Where a model comes from. The page names it by a line of text, which is never a path.

That text is an example's name, a Gymnasium id, the name of a published model, `NAME:zip:DATA` with a file in it, or
`NAME:held:DIGEST` for a file too large for an address, which this process then keeps.
"""

import inspect
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

from mdpkit import examples
from mdpkit.errors import ModelError, suggestion
from mdpkit.examples.sources import find_model
from mdpkit.formats import SUFFIXES
from mdpkit.formats.documents import parse_toml, read_toml
from mdpkit.formats.files import naming
from mdpkit.formats.numerals import shortened
from mdpkit.models.grids.maps import Map
from mdpkit.models.mdp import MDP
from mdpkit.web.limits import LIMITS, MOST_COUNT, MOST_FILE_BYTES, MOST_UNZIPPED_BYTES, Limits, check_size
from mdpkit.web.messages import refusal

Key = TypeVar("Key")
Value = TypeVar("Value")

GYMNASIUM_IDS = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")
LONGEST_ADDRESS = 48_000  # bytes of a compressed file
MOST_HELD = 8

published: dict[str, "Source"] = {}  # the models that a teacher has put on this site, by name
_held: dict[str, bytes] = {}


@dataclass(frozen=True)
class Source:
    name: str  # "book.xlsx.toml" is the model in book.xlsx, written as TOML
    content: bytes | None = None  # of a file
    withheld: bool = False  # whether it was published without its key
    notes: tuple[str, ...] = ()  # what its reader left out

    @property
    def text(self) -> str:
        """What `find_source` finds this by."""
        if self.content is None:
            return self.name
        if packed := _packed(self.content):
            return f"{self.name}:zip:{urlsafe_b64encode(packed).decode().rstrip('=')}"
        keep(_held, digest := sha256(self.content).hexdigest(), self.content)
        return f"{self.name}:held:{digest}"

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def label(self) -> str:
        """The name that the user knows it by."""
        shorter = PurePath(self.name).stem
        return shorter if PurePath(shorter).suffix.lower() in SUFFIXES else self.name

    @property
    def stem(self) -> str:
        return PurePath(self.label).stem

    @contextmanager
    def opened(self) -> Iterator[str]:
        """The name that the library knows it by. A file is written to a scratch folder, under a name of our own."""
        if self.content is None:
            yield self.name
            return
        with TemporaryDirectory() as folder:
            path = Path(folder, f"model{self.suffix}")
            path.write_bytes(self.content)
            try:
                yield str(path)
            except ModelError as error:
                raise ModelError(str(error).replace(str(path), self.label)) from None

    @cached_property
    def document(self) -> Mapping[str, Any]:
        """What it says, if it is in TOML."""
        if self.content is None:
            return parse_toml(self.toml)
        if self.suffix != ".toml":
            return {}
        with self.opened() as path, naming(path):
            return read_toml(path)

    @property
    def toml(self) -> str:
        """The text of its `document`."""
        if self.content is not None:
            return self.content.decode("utf-8-sig")
        path = examples.exercise_file(self.name) if self.name in examples.names() else None
        return path.read_text("utf-8") if path else ""

    @property
    def exercise(self) -> Mapping[str, Any]:
        table = self.document.get("exercise")
        return table if isinstance(table, Mapping) else {}

    @property
    def is_model(self) -> bool:
        """If not, it is an exercise of another kind, such as a decision, which has no states to explore."""
        kinds = self.document.keys()
        others = kinds & {"decision", "descent", "exercise"}
        return not others or bool(kinds & {"grid", "transitions", "histories", "example"})

    @cached_property
    def model(self) -> MDP:
        if isinstance(grid := self.document.get("grid"), Mapping):
            _check_map(grid.get("map"))
        with self.opened() as name:
            return checked_model(_named_example(self.document) if "example" in self.document else find_model(name, {}))

    def description(self, lang: str) -> str:
        """A line about it: the exercise's title in that language, if there is one."""
        titles = self.exercise.get("title") if lang != "en" else None
        if isinstance(titles, Mapping) and "{" not in str(titles.get(lang, "{")):
            return str(titles[lang])
        return str(self.document.get("description", descriptions().get(self.name, "")))


descriptions = lru_cache(examples.descriptions)


def keep(store: dict[Key, Value], key: Key, value: Value) -> None:
    """Put something in a store that holds only the few newest."""
    store.pop(key, None)
    store[key] = value
    if len(store) > MOST_HELD:
        del store[next(iter(store))]


def checked_model(mdp: MDP, limits: Limits = LIMITS) -> MDP:
    if mdp.stages or mdp.clock:
        raise refusal("rates-or-stages")
    mdp.check_spelling()
    check_size("states", len(mdp.states), limits.states)
    check_size("transitions", len(mdp.table.successors), limits.transitions)
    return mdp


def is_count(mdp: MDP, name: str) -> bool:
    """Whether the parameter is a whole number."""
    parameter = inspect.signature(mdp.recipe.build).parameters.get(name) if mdp.recipe else None
    return parameter is not None and parameter.annotation is int


def _named_example(document: Mapping[str, Any]) -> MDP:
    """The model of an exercise that is set on a built-in example."""
    from mdpkit.worked.exercise_file import model_of

    usual, parameters = examples.example(document["example"]), document.get("parameters")
    for name, value in parameters.items() if isinstance(parameters, Mapping) else ():
        if is_count(usual, name) and isinstance(value, int):
            check_size("count", value, MOST_COUNT, name=name)
    return model_of(document, {})


def _check_map(plan: Any) -> None:
    """A few bytes can ask for millions of cells, so they are counted before the model is built."""
    with suppress(TypeError):  # the reader will say what is wrong with it
        if len(plan) == 2 and all(type(side) is int for side in plan):
            check_size("cells", plan[0] * plan[1], LIMITS.states)
            return
        check_size("characters", len(str(plan)), 20 * LIMITS.states)
        with suppress(ModelError):
            plan = Map.of(plan).walls
        check_size("cells", getattr(plan, "size", 0), LIMITS.states)


def file_source(name: str, content: bytes) -> Source:
    """A file that the user has chosen."""
    if PurePath(name).suffix.lower() not in SUFFIXES:
        raise refusal("suffix", name=shortened(name), suffixes=", ".join(SUFFIXES))
    check_size("bytes", len(content), MOST_FILE_BYTES)
    with suppress(BadZipFile, NotImplementedError, UnicodeError), ZipFile(BytesIO(content)) as archive:
        check_size("unzipped", sum(member.file_size for member in archive.infolist()), MOST_UNZIPPED_BYTES)
    return Source(name, content)


@lru_cache(maxsize=8)
def find_source(text: str) -> Source:
    if text in published:
        return published[text]
    match text.rsplit(":", 2):
        case [name, "zip", packed]:
            return file_source(name, _unpacked(packed))
        case [name, "held", digest] if digest in _held:
            return file_source(name, _held[digest])
        case [name, "held", _]:
            raise refusal("not-in-link", name=shortened(name))
    if text not in examples.names():
        from gymnasium import registry  # an id that is not there could name a module to import

        if text not in registry:
            advice = suggestion(text, [*examples.names(), *GYMNASIUM_IDS])
            raise ModelError(f"{refusal('unknown-model', name=shortened(text))}{advice}")
    return Source(text)


def _packed(content: bytes) -> bytes | None:
    """The file compressed, unless it proves too long for an address, which a large one soon does."""
    stream, packed = zlib.compressobj(), b""
    for first in range(0, len(content), LONGEST_ADDRESS):
        if len(packed := packed + stream.compress(content[first : first + LONGEST_ADDRESS])) > LONGEST_ADDRESS:
            return None
    return packed if len(packed := packed + stream.flush()) <= LONGEST_ADDRESS else None


def _unpacked(packed: str) -> bytes:
    stream = zlib.decompressobj()
    with suppress(ValueError, zlib.error):
        content = stream.decompress(urlsafe_b64decode(packed + "=="), MOST_FILE_BYTES + 1)
        if stream.eof or len(content) > MOST_FILE_BYTES:
            return content
    raise refusal("damaged-link")
