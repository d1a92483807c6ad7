"""Reading text, and writing files so that no reader ever sees half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.errors import InputError, LcasimError


def read_text(path: Path, most_bytes: int) -> str:
    import chardet

    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path}: the file is larger than the limit of {most_bytes // 2**20:,} MiB.")
        content = path.read_bytes()
        encodings = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
        found = chardet.detect(content, include_encodings=encodings, max_bytes=len(content) + 1)
        text = content.decode(found["encoding"] or "utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{path}: this is not a text file in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.removeprefix("\ufeff")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once it is whole and on disk."""
    temporary = path.with_name(f".{secrets.token_hex(8)}.unfinished")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("ab") as written:
                os.fsync(written.fileno())
            temporary.replace(path)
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
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_table(path: Path, table: pa.Table) -> None:
    with replacing(path) as temporary:
        pq.write_table(table, temporary)


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    try:
        float(text)
    except ValueError:
        return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
    return text
