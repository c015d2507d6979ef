"""Reads and writes files, so that errors name them and a failure loses nothing."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import gettempdir

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import shortened

FilePath = str | os.PathLike[str]
OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")  # which are not read
MOST_LINKS = 8  # symbolic links followed in a row

# Raises if a file must not be replaced. The command sets it, to keep its results from replacing a model.
replacement_check: ContextVar[Callable[[Path], None] | None] = ContextVar("replacement_check", default=None)


def check_replaceable(path: FilePath) -> None:
    if (check := replacement_check.get()) and not is_stream(path):
        check(Path(path))


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A draft to write to, with the same suffix. It replaces `path` in one step if the block succeeds.

    A pipe, a device or an open descriptor such as /dev/stdout cannot be replaced, so the draft is appended to it.
    """
    check_replaceable(path)
    stream, target = is_stream(path), Path(path).resolve()
    draft = Path(gettempdir() if stream else target.parent, f".{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        draft.touch(0o600 if stream else 0o666, exist_ok=False)
        if not stream and target.exists():
            draft.chmod(target.stat().st_mode)
        yield draft
        if stream:
            _append(draft, path)
        else:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # or a crash could leave an empty file under the old name
            draft.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename) == str(draft):
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def is_stream(path: FilePath) -> bool:
    """Whether a path names a pipe, a device or an open descriptor."""
    return _descriptor(path) is not None or (Path(path).exists() and not Path(path).is_file())


def _descriptor(path: FilePath) -> int | None:
    """The number of the open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    link, descriptors = Path(path), Path("/dev/fd").resolve()
    for _ in range(MOST_LINKS):
        if link.name.isdecimal() and link.parent.resolve() == descriptors:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _append(draft: Path, path: FilePath) -> None:
    descriptor = _descriptor(path)  # written to as it is, so that the shell's position in the file moves too
    with draft.open("rb") as source, open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        shutil.copyfileobj(source, stream)


def write_text(path: FilePath, text: str | Iterable[str]) -> None:
    """Write text, whole or in pieces, as UTF-8 and in one step."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines([text] if isinstance(text, str) else text)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write each file in one step, at its path under a folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as draft:
            draft.write_bytes(content)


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
    """Refuse a file in a version of its format that is not among the `known` first ones."""
    if isinstance(found, str):
        raise ModelError(f"The version must be a whole number without quotes, not {shortened(found)}.")
    if found not in range(1, known + 1):
        raise ModelError(f"The file has version {shortened(found)}; this mdpkit reads up to version {known}.")
