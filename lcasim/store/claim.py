"""Makes a folder one study's, and keeps every other study, and every other version of the engine, out of it."""

import json
import logging
import platform
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lcasim import __version__
from lcasim.errors import InputError
from lcasim.files import create_text, patiently, write_bytes, write_text
from lcasim.store.checkpoints import Checkpoints, has_checkpoints
from lcasim.store.design import StoredStudy
from lcasim.store.manifest import MANIFEST, DamagedManifestError, manifest_text, read_manifest
from lcasim.store.tabled import tabled_replications

_MOST_CHANGES_NAMED = 5
_ABSENT = object()
_NOT_SETTINGS = ("name", "description", "seed", "replications", "factors")


def present_study(folder: Path) -> StoredStudy | None:
    """None if the folder has no sound run.json."""
    try:
        return read_manifest(folder) if (folder / MANIFEST).is_file() else None
    except DamagedManifestError:
        return None


def check_claim(folder: Path, study: StoredStudy, present: StoredStudy | None) -> None:
    """Refuses unless `study` can be run into the folder, which holds `present`. Touches nothing."""
    if (folder / "posteriors.parquet").exists():
        raise InputError(f"{folder} holds the results of `lcasim fit`. Choose another --out.")
    if tabled_replications(folder) and not has_checkpoints(folder):
        raise InputError(
            f"{folder} holds tables without their checkpoints, which a run would replace. Choose another --out."
        )
    if present is None:
        _refuse_unless_own_checkpoints(folder, study)
    elif present.engine != study.engine:
        part = "generator" if present.engine.generator != study.engine.generator else "estimator"
        made_with = present.versions[0].get("lcasim")
        raise InputError(
            f"{folder} was made by lcasim {made_with} with version {getattr(present.engine, part)} of the {part}, and "
            f"this is version {getattr(study.engine, part)}, so their results cannot be mixed. `lcasim report` and "
            "`lcasim status` still read it. Run into a new folder with --out, or finish it with its own lcasim."
        )
    elif changes := list(dict.fromkeys(_changes(present, study))):
        lines = "".join(f"\n  {change}" for change in changes[:_MOST_CHANGES_NAMED])
        remedy = "Nothing was touched. Undo them to go on, or run into a new folder with --out."
        if not has_checkpoints(folder):
            remedy += f" It has no results yet: if nothing is running or queued there, you can delete its {MANIFEST}."
        raise InputError(
            f"{folder} belongs to another study, or to this one as it was before these changes:{lines}\n{remedy}"
        )


def write_claim(folder: Path, study: StoredStudy, present: StoredStudy | None) -> StoredStudy:
    """Write run.json, once `check_claim` has passed. Returns the study with the versions that have added to it."""
    versions = {"lcasim": __version__, "python": platform.python_version()}
    versions |= {package: version(package) for package in ("numpy", "scipy", "numba", "pyarrow")}
    earlier = [used for used in present.versions if used != versions] if present else []
    study = replace(study, versions=[versions, *earlier])
    path, text = folder / MANIFEST, manifest_text(study)
    if present:
        if text != manifest_text(present):
            write_text(path, text)
    elif not create_text(path, text):
        rival = present_study(folder)  # another command got there first, or the file is damaged
        check_claim(folder, study, rival)
        if rival:
            return write_claim(folder, study, rival)
        write_bytes(path.with_suffix(".damaged"), patiently(path.read_bytes))
        write_text(path, text)
        logging.getLogger("lcasim").warning("%s was damaged, and has been written again.", path)
    return study


def _refuse_unless_own_checkpoints(folder: Path, study: StoredStudy) -> None:
    """With no run.json to go by, the checkpoints say whose folder it is."""
    path = folder / MANIFEST
    if rival := present_study(folder):  # it has been claimed this moment
        check_claim(folder, study, rival)
    elif has_checkpoints(folder):
        checkpoints = Checkpoints(folder)
        if not any(len(checkpoints.finished(condition.fingerprint)) for condition in study.conditions):
            raise InputError(
                f"{path} is missing or damaged, and the checkpoints beside it are of another study or another lcasim. "
                "Nothing was touched. Restore it from a copy, or choose another --out."
            )
    elif path.exists():
        raise InputError(f"{path} is damaged, or is not lcasim's. Nothing was touched. Choose another --out.")


def _changes(before: StoredStudy, study: StoredStudy) -> Iterator[str]:
    """What differs in meaning, apart from the replications and the sets of factor levels."""
    factors = [sorted(one.conditions[0].levels) for one in (before, study)]
    if keys := [*_differences("seed", before.seed, study.seed), *_differences("factors", *factors)]:
        yield from keys
        return
    earlier = {frozenset(condition.levels.items()): condition for condition in before.conditions}
    pairs = [(old, new) for new in study.conditions if (old := earlier.get(frozenset(new.levels.items())))]
    if not pairs:
        yield from _changes_as_written(before, study)
    for old, new in pairs:
        if old.fingerprint != new.fingerprint:
            yield from (
                list(_differences("", old.settings, new.settings))
                or list(_differences("factors", before.document["factors"], study.document["factors"]))
                or list(_reorderings("population", old.settings["population"], new.settings["population"]))
                or ["something that the study file refers to"]
            )


def _changes_as_written(before: StoredStudy, study: StoredStudy) -> Iterator[str]:
    """For studies that share no condition, and so can be compared only by their files."""

    def settings(one: StoredStudy) -> dict[str, Any]:
        return {key: value for key, value in one.document.items() if key not in _NOT_SETTINGS}

    old, new = settings(before), settings(study)
    yield from list(_differences("", old, new)) or _reorderings("population", old["population"], new["population"])
    old_hooks, new_hooks = (one.conditions[0].settings.get("hooks") for one in (before, study))
    if old_hooks and new_hooks:
        yield from _differences("hooks", old_hooks, new_hooks)


def _differences(path: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(f"{path}.{key}".lstrip("."), old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif path == "hooks.checksum" and old != new:
        yield "the file given to --hooks has been edited, or is another one"
    elif _plain(old) != _plain(new):
        yield f"{path}: was {_text(old)}, is now {_text(new)}"


def _reorderings(path: str, old: Any, new: Any) -> Iterator[str]:
    """Order decides which random numbers a variable gets, and which of two correlations holds."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if isinstance(old[key], dict) and list(old[key]) != list(new[key]):
                yield f"{path}.{key}: the order was {_text(list(old[key]))}, is now {_text(list(new[key]))}"


def _plain(value: Any) -> Any:
    """As it would be after a trip through run.json."""
    return value if value is _ABSENT else json.loads(json.dumps(value))


def _text(value: Any) -> str:
    return "(absent)" if value is _ABSENT else json.dumps(value, ensure_ascii=False).replace('"', "")[:80]
