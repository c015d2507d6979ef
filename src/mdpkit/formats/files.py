"""Reads and writes files, so that errors name them and a failure loses nothing."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import shortened

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A draft to write to, with the same suffix. It replaces `path` in one step if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():  # a device or a pipe cannot be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        yield draft
        draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path) if str(error.filename) == str(draft) else error.filename
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: FilePath, text: str | Iterable[str]) -> None:
    """Write text, whole or in pieces, as UTF-8 and in one step."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines([text] if isinstance(text, str) else text)


def read_text(path: FilePath, encoding: str = "utf-8", most_bytes: int = 2**24) -> str:
    """A text file of limited size, without its byte order mark."""
    with open(path, "rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise ModelError(f"The file is over the limit of {most_bytes >> 20} MiB. Keep a large model in .npz or .csv.")
    with decoding(encoding):
        return data.decode(encoding).removeprefix("\ufeff")


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
    """Say what to do if the block meets bytes that are not text in this encoding."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ModelError(f"Unknown encoding {encoding!r}. Common ones are utf-8, cp1252, gbk and shift_jis.") from None
    try:
        yield
    except UnicodeError:
        raise ModelError(
            f"The file is not {encoding} text. Name its encoding with --encoding (cp1252, utf-16, gbk, shift_jis, ...),"
            ' or save it again as UTF-8: in Excel, choose "CSV UTF-8".'
        ) from None


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Begin any `ModelError` from the block with the file or the place that it is about."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{place}: {error}") from None


def check_version(found: object, known: int) -> None:
    """Refuse a file in another version of its format."""
    if found != known:
        raise ModelError(f"The file has version {shortened(found)}; this mdpkit reads version {known}.")
