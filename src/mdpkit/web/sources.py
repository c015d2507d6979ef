"""Where a model comes from. The page names it by a line of text, which is never a path.

That text is an example's name, a Gymnasium id, `NAME:zip:DATA` with the whole of a file, or `NAME:held:DIGEST` for a
file too large for an address, which this process then keeps.
"""

import zlib
from base64 import b64decode, urlsafe_b64decode, urlsafe_b64encode
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any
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
from mdpkit.web.limits import MOST_FILE_BYTES, MOST_STATES, MOST_TRANSITIONS, MOST_UNZIPPED_BYTES, check_size
from mdpkit.web.question import Question, Reply

GYMNASIUM_IDS = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")
LONGEST_ADDRESS = 48_000  # bytes of a compressed file
MOST_HELD = 8

_held: OrderedDict[str, bytes] = OrderedDict()


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes | None = None  # of a file

    @property
    def text(self) -> str:
        """What `find_source` finds this by."""
        if self.content is None:
            return self.name
        if packed := _packed(self.content):
            return f"{self.name}:zip:{urlsafe_b64encode(packed).decode().rstrip('=')}"
        _held[digest := sha256(self.content).hexdigest()] = self.content
        _held.move_to_end(digest)
        if len(_held) > MOST_HELD:
            _held.popitem(last=False)
        return f"{self.name}:held:{digest}"

    @contextmanager
    def opened(self) -> Iterator[str]:
        """The name that the library knows it by. A file is written to a scratch folder, under a name of our own."""
        if self.content is None:
            yield self.name
            return
        with TemporaryDirectory() as folder:
            path = Path(folder, "model" + PurePath(self.name).suffix.lower())
            path.write_bytes(self.content)
            try:
                yield str(path)
            except ModelError as error:
                raise ModelError(str(error).replace(str(path), self.name)) from None

    @cached_property
    def document(self) -> Mapping[str, Any]:
        """What it says, if it is in TOML."""
        if self.content is None:
            return parse_toml(examples.source(self.name)) if self.name in examples.files() else {}
        if not self.name.lower().endswith(".toml"):
            return {}
        with self.opened() as path, naming(path):
            return read_toml(path)

    @property
    def is_model(self) -> bool:
        """If not, it is an exercise of another kind, such as a decision, which has only its worked solution."""
        kinds = self.document.keys()
        others = kinds & {"decision", "descent", "exercise"}
        return not others or bool(kinds & {"grid", "transitions", "histories"})

    @cached_property
    def model(self) -> MDP:
        if isinstance(grid := self.document.get("grid"), Mapping):
            _check_map(grid.get("map"))
        with self.opened() as name:
            return checked_model(find_model(name, {}))

    def description(self, lang: str) -> str:
        """A line about it: the exercise's title in that language, if there is one."""
        exercise = self.document.get("exercise")
        titles = exercise.get("title") if isinstance(exercise, Mapping) and lang != "en" else None
        if isinstance(titles, Mapping) and "{" not in str(titles.get(lang, "{")):
            return str(titles[lang])
        return str(self.document.get("description", catalogue()["examples"].get(self.name, "")))


def checked_model(mdp: MDP) -> MDP:
    check_size("states", len(mdp.states), MOST_STATES)
    check_size("transitions", len(mdp.table.successors), MOST_TRANSITIONS)
    return mdp


def _check_map(plan: Any) -> None:
    """A few bytes can ask for millions of cells, so they are counted before the model is built."""
    with suppress(TypeError):  # the reader will say what is wrong with it
        if len(plan) == 2 and all(type(side) is int for side in plan):
            return check_size("cells", plan[0] * plan[1], MOST_STATES)
        check_size("characters in a map", len(str(plan)), 20 * MOST_STATES)
        with suppress(ModelError):
            plan = Map.of(plan).walls
        check_size("cells", getattr(plan, "size", 0), MOST_STATES)
    return None


def file_source(name: str, content: bytes) -> Source:
    """A file that the user has chosen."""
    if PurePath(name).suffix.lower() not in SUFFIXES:
        raise ModelError(f"{shortened(name)} is not a model file: its name must end in one of {', '.join(SUFFIXES)}.")
    check_size("bytes in a file", len(content), MOST_FILE_BYTES)
    with suppress(BadZipFile, NotImplementedError, UnicodeError), ZipFile(BytesIO(content)) as archive:
        check_size("bytes once unzipped", sum(member.file_size for member in archive.infolist()), MOST_UNZIPPED_BYTES)
    return Source(name, content)


@lru_cache(maxsize=8)
def find_source(text: str) -> Source:
    match text.rsplit(":", 2):
        case [name, "zip", packed]:
            return file_source(name, _unpacked(packed))
        case [name, "held", digest] if digest in _held:
            return file_source(name, _held[digest])
        case [name, "held", _]:
            raise ModelError(f"{shortened(name)} is too large to travel in a link. Open the file again.")
    if text not in examples.names():
        from gymnasium import registry  # an id that is not there could name a module to import

        if text not in registry:
            advice = suggestion(text, [*examples.names(), *GYMNASIUM_IDS])
            raise ModelError(f"{shortened(text)} is neither a built-in example nor a Gymnasium id.{advice}")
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
    raise ModelError("The model in this link is damaged. Perhaps only a part of the link was copied.")


@cache
def catalogue() -> Reply:
    """What the page offers to open."""
    return {"examples": examples.descriptions(), "gymnasium": GYMNASIUM_IDS, "most_bytes": MOST_FILE_BYTES}


def upload(question: Question) -> Reply:
    """Take in a file, once it proves readable."""
    try:
        content = b64decode(question.get("content", ""), validate=True)
    except ValueError:
        raise ModelError("The file did not arrive whole.") from None
    source = find_source(text := file_source(question.get("name", ""), content).text)
    if source.is_model:
        checked_model(source.model)
    return {"model": text}
