"""A part: an immutable Parquet file of records, named by its checksum.

Each process writes parts of its own, so no locks are needed. Every save makes a new part, which takes in the
process's smaller ones before they are deleted. So a process leaves one file, and another for each time that it
passes the size limit.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.arrays import Integers
from lcasim.files import patiently, write_bytes
from lcasim.store.records import RECORDS

CHECKPOINTS = "checkpoints"
PART_BYTES = 32 * 2**20  # of records in memory
_GROUP_BYTES = 2 * 2**20  # of a row group, which is the least that a reader takes in
_TABLE_BYTES = 2**14  # what an Arrow table of records costs besides its values
_NAME_LENGTH = 32
PART_PATTERN = "[0-9a-f]" * _NAME_LENGTH + ".parquet"


class Block(Protocol):
    """Records that are read from a file in one go."""

    @property
    def path(self) -> Path: ...

    def read(self) -> pa.Table: ...


class Piece(NamedTuple):
    """The rows of a block that hold whole replications of one condition."""

    condition: str
    replications: Integers
    crashed: bool
    block: Block
    rows: slice
    size: float  # roughly, in bytes of memory


class _RowGroup(NamedTuple):
    path: Path
    number: int

    def read(self) -> pa.Table:
        with self.path.open("rb") as file:
            return pq.ParquetFile(file).read_row_group(self.number, use_threads=False)


def index_part(path: Path) -> list[Piece] | None:
    """None if the part is damaged."""
    content = patiently(path.read_bytes)
    if _name(content) != path.name:
        return None
    file = pq.ParquetFile(pa.BufferReader(content))
    pieces = []
    for number in range(file.num_row_groups):
        keys = file.read_row_group(number, ["condition", "replication", "crashed"], use_threads=False)
        conditions, replications = keys["condition"].combine_chunks(), keys["replication"].to_numpy()
        crashed, block = keys["crashed"].to_numpy(), _RowGroup(path, number)
        piece_keys = 2 * conditions.indices.to_numpy() + crashed
        row_bytes = _row_bytes(file.metadata.row_group(number))
        for rows in equal_runs(piece_keys):
            own = np.unique(replications[rows]).astype(np.int32)
            size = (rows.stop - rows.start) * row_bytes
            pieces.append(Piece(conditions[rows.start].as_py(), own, bool(crashed[rows.start]), block, rows, size))
    return pieces


def equal_runs(keys: Integers) -> Iterator[slice]:
    """Where each run of equal keys lies. None is negative."""
    edges = np.flatnonzero(np.diff(keys, prepend=-1, append=-1))
    return (slice(start, stop) for start, stop in pairwise(edges.tolist()))


def _row_bytes(group: pq.RowGroupMetaData) -> float:
    return 8 * sum(group.column(column).num_values for column in range(group.num_columns)) / group.num_rows


class _Entry(NamedTuple):
    place: tuple[int, int]  # the condition's position, and the first replication
    records: pa.Table
    size: int


class _Saved(NamedTuple):
    path: Path
    entries: list[_Entry]


class PartWriter:
    """Keeps `conditions` (fingerprints) in their order within a part, which is the order that they are read in."""

    def __init__(self, folder: Path, conditions: Sequence[str]) -> None:
        self._folder = folder / CHECKPOINTS
        self._positions = {condition: position for position, condition in enumerate(conditions)}
        self._began = self._saved_at = time.monotonic()
        self._unsaved: list[_Entry] = []
        self._small: list[_Saved] = []  # parts that a later one will take in, largest first
        self._size = 0  # of both

    def add(self, records: pa.Table) -> None:
        """Takes whole replications of one condition."""
        place = self._positions[records["condition"][0].as_py()], records["replication"][0].as_py()
        self._unsaved.append(_Entry(place, records, records.get_total_buffer_size()))
        self._size += self._unsaved[-1].size + _TABLE_BYTES

    def save_if_due(self) -> None:
        """Often at first and at least once a minute, so that a kill loses little and a long run writes little."""
        now = time.monotonic()
        if self._size > PART_BYTES:
            self.finish()
        elif self._unsaved and now - self._saved_at >= min(60, (now - self._began) / 20):
            # Taking in only parts that are no larger keeps both the files and the rewriting logarithmic.
            kept, count = len(self._small), len(self._unsaved)
            while kept and len(self._small[kept - 1].entries) <= count:
                kept -= 1
                count += len(self._small[kept].entries)
            self._save(kept)

    def finish(self) -> None:
        """Join all that is held into one part, which is never touched again."""
        if self._unsaved or len(self._small) > 1:
            self._save(kept=0)
        self._small, self._size = [], 0

    def _save(self, kept: int) -> None:
        taken_in = self._small[kept:]
        entries = [entry for part in taken_in for entry in part.entries] + self._unsaved
        content = _parquet(sorted(entries, key=lambda entry: entry.place))
        path = self._folder / _name(content)
        write_bytes(path, content)
        self._small[kept:] = [_Saved(path, entries)]
        self._unsaved = []
        self._saved_at = time.monotonic()
        for part in taken_in:
            with suppress(OSError):  # one that stays only repeats what the new part holds
                if part.path != path:
                    patiently(part.path.unlink)


def _name(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:_NAME_LENGTH]}.parquet"


def _parquet(entries: list[_Entry]) -> bytes:
    sink = pa.BufferOutputStream()
    repeated = ["condition", "model", "problem", "labels"]
    with pq.ParquetWriter(sink, RECORDS, compression="zstd", use_dictionary=repeated, write_statistics=False) as writer:
        for group in _row_groups(entries):
            writer.write_table(pa.concat_tables(group).unify_dictionaries().combine_chunks())
    return sink.getvalue().to_pybytes()


def _row_groups(entries: list[_Entry]) -> Iterator[list[pa.Table]]:
    group, size = [], 0
    for entry in entries:
        group.append(entry.records)
        size += entry.size
        if size >= _GROUP_BYTES or entry is entries[-1]:
            yield group
            group, size = [], 0
