"""The one rule for every output: lcasim replaces or deletes only what it wrote, and nobody has changed since.

A hidden ledger in each folder has a line for each file written there, with the checksum of its content.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.errors import InputError, listing
from lcasim.files import patiently, replacing

LEDGER = ".lcasim-written"

# A folder may have no ledger: release 0.1.0 kept none, and a copy can leave hidden files out.
# There, a file is known by its name together with something that it holds.
_SIGNS = {
    "fits.parquet": b"starts_at_best",
    "enumeration.parquet": b"percent_mcse",
    "classification.parquet": b"wc_subjects_mcse",
    "recovery.parquet": b"empirical_se_mcse",
    "convergence.parquet": b"replicated_mcse",
    "tests.parquet": b"percent_mcse",
    "effects.parquet": b"eta_squared",
    "published.parquet": b"gap_in_mcse",
    "population.parquet": b"best_accuracy_mcse",
    "power.parquet": b"n_high",
    "power_curve.parquet": b"percent_mcse",
    "report.html": b'<h2 id="provenance">Provenance</h2>',
    "shard.sh": b"--job-name=lcasim-shard",
    "report.sh": b"--job-name=lcasim-report",
}
_SIGN_BYTES = 2**16  # at the end of the file


class Outputs:
    """The files of one folder. `inputs` are files that the command reads, which it never replaces."""

    def __init__(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
            raise InputError(f"{blocker} is a file, where a folder is needed. Choose another place to write to.")
        self.folder = folder
        self._inputs = [path for path in inputs if path.exists()]
        self._ledger = folder / LEDGER
        self._adopted: set[str] = set()

    def may_replace(self, name: str) -> bool:
        path = self.folder / name
        if not path.exists():
            return True
        if not path.is_file() or self._is_input(path):
            return False
        if checksums := self._checksums(name):
            return _checksum(path) in checksums
        return not path.stat().st_size or name in self._adopted or _has_sign(path)

    def check(self, names: Iterable[str]) -> None:
        """Refuses before any work is done, if one of these files could not be written."""
        paths = [self.folder / name for name in names if not self.may_replace(name)]
        if path := next(filter(self._is_input, paths), None):
            raise InputError(f"{path} is this command's input. Nothing was replaced. Choose another place to write to.")
        if paths:
            it = "it" if len(paths) == 1 else "them"
            raise InputError(
                f"{listing(paths)}: lcasim did not write this, or it has been changed since. Nothing was replaced. "
                f"Move {it} away, or choose another place to write to."
            )

    def holds(self, name: str, text: str) -> bool:
        path = self.folder / name
        return path.is_file() and _checksum(path) == hashlib.sha256(text.encode()).hexdigest()

    def adopt_beside(self, known: str, names: Iterable[str]) -> None:
        """In a folder with no ledger: if the `known` file is lcasim's, so are those that were written with it."""
        if not self._ledger.exists() and (self.folder / known).is_file() and _has_sign(self.folder / known):
            self._adopted.update(names)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """A path to write to, which becomes the named file once it is whole."""
        path = self.folder / name
        with replacing(path) as temporary:
            yield temporary
            checksum = _checksum(temporary)
            if not self.may_replace(name) and not (path.is_file() and _checksum(path) == checksum):
                self.check([name])
            if path.is_file() and not self._checksums(name):
                self._enter(name, _checksum(path))
            self._enter(name, checksum)  # first, so that a kill never leaves a file that is not listed

    def write(self, name: str, content: str | bytes | pa.Table) -> None:
        with self.writing(name) as temporary:
            if isinstance(content, str):
                temporary.write_bytes(content.encode())
            elif isinstance(content, bytes):
                temporary.write_bytes(content)
            else:
                pq.write_table(content, temporary)

    def remove(self, name: str) -> None:
        """Delete an output that is out of date. Anyone else's file of that name stays."""
        if self.may_replace(name):
            patiently(lambda: (self.folder / name).unlink(missing_ok=True))

    def _is_input(self, path: Path) -> bool:
        return any(path.samefile(source) for source in self._inputs)

    def _checksums(self, name: str) -> set[str]:
        ledger = patiently(self._ledger.read_bytes) if self._ledger.exists() else b""
        entries = (line.partition("  ") for line in ledger.decode(errors="replace").splitlines())
        return {checksum for checksum, _, listed in entries if listed == name}

    def _enter(self, name: str, checksum: str) -> None:
        if checksum not in self._checksums(name):
            with self._ledger.open("ab") as ledger:  # appended, so that commands side by side need no lock
                ledger.write(f"{checksum}  {name}\n".encode(errors="replace"))


def _checksum(path: Path) -> str:
    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return patiently(read)


def _has_sign(path: Path) -> bool:
    if path.name not in _SIGNS:
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _SIGN_BYTES))
        return _SIGNS[path.name] in file.read()
