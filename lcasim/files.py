"""Reading text, and writing files so that no reader ever sees half of one."""

import errno
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import chardet
import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.errors import InputError, LcasimError

T = TypeVar("T")

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_PAUSES = (0.05, 0.1, 0.2, 0.5, 1, 2, 4)  # seconds
_HELD_OPEN = (5, 32, 33)  # Windows' errors for a file that another program is reading
_ROW_GROUP_BYTES = 16 * 2**20


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path}: the file is larger than the limit of {most_bytes // 2**20:,} MiB.")
        content = path.read_bytes()
        found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1)
        text = content.decode(found["encoding"] or "utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{path}: this is not a text file in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.removeprefix("\ufeff")


def patiently(action: Callable[[], T]) -> T:
    """Tries again after a fault that passes: a stale handle on NFS, or a file held open on Windows."""
    for pause in _PAUSES:
        try:
            return action()
        except OSError as error:
            if error.errno != errno.ESTALE and getattr(error, "winerror", None) not in _HELD_OPEN:
                raise
        time.sleep(pause)
    return action()


@contextmanager
def replacing(path: Path, put: Callable[[Path, Path], object] = lambda new, path: new.replace(path)) -> Iterator[Path]:
    """A path to write to, which is `put` in the place of `path` once it is whole and on disk."""
    temporary = path.with_name(f".{secrets.token_hex(8)}.unfinished")

    def flush() -> None:
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            patiently(flush)
            patiently(lambda: put(temporary, path))
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise LcasimError(
            f"Cannot write {path}: {cause}. What was saved before is intact. "
            "Free some space or check the folder, then run the same command again."
        ) from None


def write_bytes(path: Path, content: bytes | bytearray) -> None:
    with replacing(path) as temporary:
        patiently(lambda: temporary.write_bytes(content))


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def create_text(path: Path, text: str) -> bool:
    """Write a file unless there is one. Of several processes that try at once, only one is told True."""
    content = text.encode()

    def link(temporary: Path, path: Path) -> None:
        try:
            os.link(temporary, path)
        except OSError:
            if not path.exists():  # the file system has no links
                temporary.replace(path)

    with replacing(path, link) as temporary:
        temporary.write_bytes(content)
    return patiently(path.read_bytes) == content


@contextmanager
def table_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """A function that adds rows to a Parquet file. Small tables are gathered, to keep the row groups few."""
    held: list[pa.Table] = []
    size = 0
    repeated = [column.name for column in schema if column.type in (pa.string(), pa.int64())]

    def add(table: pa.Table) -> None:
        nonlocal size
        held.append(table)
        size += table.get_total_buffer_size()
        if size >= _ROW_GROUP_BYTES or len(held) >= 1000:
            writer.write_table(pa.concat_tables(held))
            held.clear()
            size = 0

    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=repeated, write_statistics=False) as writer:
        yield add
        writer.write_table(pa.concat_tables([schema.empty_table(), *held]))


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    try:
        float(text)
    except ValueError:
        return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
    return text
