"""The finished replications that a folder holds, read in order and in bounded memory, even while others write."""

import logging
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from lcasim.arrays import Flags, Integers
from lcasim.files import patiently
from lcasim.store.design import StoredStudy
from lcasim.store.format1.frames import FRAMES_PATTERN, index_frames
from lcasim.store.parts import CHECKPOINTS, PART_PATTERN, Piece, equal_runs, index_part
from lcasim.store.records import with_every_column

BATCH_REPLICATIONS = 1000
WINDOW_BYTES = 64 * 2**20


class Checkpoints:
    """Conditions are given by their fingerprints. A run of format 1 needs its `study`, to name its estimates.

    With `repair`, a damaged part is set aside, so that it is reported only once.
    """

    def __init__(self, folder: Path, study: StoredStudy | None = None, repair: bool = False) -> None:
        self._folder, self._repair = folder / CHECKPOINTS, repair
        self._format1 = {one.fingerprint: one for one in study.conditions} if study and study.format == 1 else None
        self._files: dict[Path, list[Piece]] = {}
        self._pieces: dict[str, list[Piece]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in the files that are new."""
        pattern = FRAMES_PATTERN if self._format1 else PART_PATTERN
        complete = False
        while not complete:
            complete = True
            for path in sorted(set(patiently(lambda: list(self._folder.glob(pattern)))) - set(self._files)):
                try:
                    self._files[path] = self._index(path)
                except FileNotFoundError:  # its writer has just put it into a larger part
                    self._files[path] = []
                    complete = False
        self._pieces = {}
        for piece in chain.from_iterable(self._files.values()):
            self._pieces.setdefault(piece.condition, []).append(piece)

    def finished(self, condition: str, with_crashed: bool = True) -> Integers:
        own = (piece.replications for piece in self._pieces.get(condition, []) if with_crashed or not piece.crashed)
        return np.unique(np.concatenate([np.zeros(0, np.int32), *own]))

    def total(self, but: Container[str] = ()) -> int:
        return sum(len(self.finished(condition)) for condition in self._pieces if condition not in but)

    def batches(self, requests: Sequence[tuple[str, int]]) -> Iterator[tuple[int, pa.Table]]:
        """For each condition and count, the first so many replications, once each and in order.

        Each batch comes with its request's position. Batches have fixed edges, so that sums over them do too.
        """
        for window in self._windows(requests):
            found = self._gather(window, requests)
            for request in sorted(found):
                records = pa.concat_tables(found.pop(request), promote_options="default")
                records = records.unify_dictionaries().combine_chunks()
                numbers = records["replication"].to_numpy()
                order = np.argsort(numbers, kind="stable")
                yield from ((request, records.take(order[rows])) for rows in _batch_rows(numbers[order]))

    def _windows(self, requests: Sequence[tuple[str, int]]) -> Iterator[dict[int, Flags]]:
        """As many batches as fit in memory together: for each request, a flag at each wanted replication's number."""
        window: dict[int, Flags] = {}
        size = 0.0
        for request, (condition, most) in enumerate(requests):
            finished, pieces = self.finished(condition), self._pieces.get(condition, [])
            bytes_each = sum(piece.size for piece in pieces) / max(1, sum(len(piece.replications) for piece in pieces))
            numbers = finished[finished <= most]
            for rows in _batch_rows(numbers):
                if request not in window:
                    window[request] = np.zeros(most + 1, bool)
                window[request][numbers[rows]] = True
                size += bytes_each * len(numbers[rows])
                if size >= WINDOW_BYTES:
                    yield window
                    window, size = {}, 0.0
        yield window

    def _gather(self, wanted: dict[int, Flags], requests: Sequence[tuple[str, int]]) -> dict[int, list[pa.Table]]:
        """Reads each block once, and clears the flags of the replications that it finds."""
        found = defaultdict(list)
        block, records = None, pa.table({})  # the one that was read last
        queue = self._queue(wanted, requests)
        while queue:
            request, piece = queue.pop()
            flags = wanted[request]
            new = piece.replications[piece.replications < len(flags)]
            new = new[flags[new]]
            if not len(new):
                continue
            if piece.block is not block:
                try:
                    records, block = with_every_column(patiently(piece.block.read)), piece.block
                except FileNotFoundError:
                    self._files[piece.block.path] = []
                    self.refresh()
                    queue = self._queue(wanted, requests)
                    continue
            own = records[piece.rows]
            found[request].append(own.take(np.flatnonzero(np.isin(own["replication"].to_numpy(), new))))
            flags[new] = False
        return found

    def _queue(self, wanted: Iterable[int], requests: Sequence[tuple[str, int]]) -> list[tuple[int, Piece]]:
        """To be taken from the end: a block's pieces are together, and crashed ones are the last resort."""
        pairs = [(request, piece) for request in wanted for piece in self._pieces.get(requests[request][0], [])]
        return sorted(pairs, key=lambda pair: (not pair[1].crashed, id(pair[1].block)))

    def _index(self, path: Path) -> list[Piece]:
        if self._format1:
            return index_frames(path, self._format1)
        if (pieces := index_part(path)) is None:
            when = "are being redone" if self._repair else "are redone when the study is next run"
            logging.getLogger("lcasim").warning("The checkpoint %s is damaged. Its replications %s.", path, when)
            if self._repair:
                with suppress(OSError):
                    path.replace(path.with_suffix(".damaged"))
        return pieces or []


def has_checkpoints(folder: Path) -> bool:
    """Whether there are any, sound or not."""
    patterns = PART_PATTERN, FRAMES_PATTERN, "*.damaged"
    return any(any((folder / CHECKPOINTS).glob(pattern)) for pattern in patterns)


def _batch_rows(numbers: Integers) -> Iterator[slice]:
    """Where each batch lies among sorted replication numbers."""
    return equal_runs((numbers - 1) // BATCH_REPLICATIONS)
