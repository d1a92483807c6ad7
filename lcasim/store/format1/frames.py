"""Format 1's checkpoints. A file is a series of frames, each the outcome of one task:

magic, format, CRC-32 of the rest, header length, payload length | JSON header | compressed Arrow stream
"""

import json
import logging
import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.files import patiently
from lcasim.store.design import StoredCondition
from lcasim.store.parts import Piece
from lcasim.store.records import labels_text

FRAMES_PATTERN = "*.ckpt"

_MAGIC = b"LCASIMCK"
_PREFIX = struct.Struct("<8sIIIQ")
_COMPRESSION = 8  # roughly


class _Frame(NamedTuple):
    path: Path
    payload: slice
    condition: StoredCondition | None  # None if the study has since dropped it

    def read(self) -> pa.Table:
        """Adds the estimates' names, and the entropy sum, from which criteria that came later are worked out."""
        assert self.condition is not None
        with self.path.open("rb") as file:
            file.seek(self.payload.start)
            compressed = pa.BufferReader(file.read(self.payload.stop - self.payload.start))
        records = pa.ipc.open_stream(pa.CompressedInputStream(compressed, "zstd").read()).read_all()
        names = [model.name for model in self.condition.models]
        labels = pa.DictionaryArray.from_arrays(
            np.array([names.index(name) for name in records["model"].to_pylist()], np.int32),
            [labels_text(model.labels) for model in self.condition.models],
            mask=records["estimates"].is_null().to_numpy(),
        )
        uncertainty = records["clc"].to_numpy() / 2 + records["loglik"].to_numpy()
        return records.append_column("labels", labels).append_column("uncertainty", pa.array(uncertainty))


def index_frames(path: Path, conditions: Mapping[str, StoredCondition]) -> list[Piece]:
    content, pieces, sound_bytes = patiently(path.read_bytes), [], 0
    for header_span, payload in _sound_frames(content):
        header = json.loads(content[header_span])
        frame = _Frame(path, payload, conditions.get(header["condition"]))
        replications, size = np.array(header["replications"], np.int32), _COMPRESSION * (payload.stop - payload.start)
        pieces.append(Piece(header["condition"], replications, header["crashed"], frame, slice(None), size))
        sound_bytes += _PREFIX.size + payload.stop - header_span.start
    if not content or sound_bytes < len(content):
        logging.getLogger("lcasim").warning("The checkpoint %s is damaged. Only its sound part is read.", path)
    return pieces


def _sound_frames(content: bytes) -> Iterator[tuple[slice, slice]]:
    start = content.find(_MAGIC)
    while 0 <= start <= len(content) - _PREFIX.size:
        _, _, checksum, header, payload = _PREFIX.unpack_from(content, start)
        body = start + _PREFIX.size
        stop = body + header + payload
        sound = header > 0 and stop <= len(content) and zlib.crc32(content[body:stop]) == checksum
        if sound:
            yield slice(body, body + header), slice(body + header, stop)
        start = content.find(_MAGIC, stop if sound else start + 1)
