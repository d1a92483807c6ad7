"""run.json, written and read.

Conditions have much in common, so their settings, labels and true values stand once each in the list `shared`,
and a condition gives their positions there.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from lcasim.errors import InputError
from lcasim.files import patiently
from lcasim.labels import Label
from lcasim.selection.choice import Choice
from lcasim.store.design import FORMAT, StoredCondition, StoredModel, StoredStudy
from lcasim.store.format1.manifest import convert_manifest
from lcasim.versions import Engine

MANIFEST = "run.json"


class DamagedManifestError(InputError):
    pass


def read_manifest(folder: Path) -> StoredStudy:
    """Reads a run of this format or an earlier one."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(patiently(path.read_bytes))
        if manifest["format"] > FORMAT:
            raise InputError(f"{path} has format {manifest['format']}, from a newer lcasim. Upgrade lcasim to read it.")
        study = convert_manifest(manifest) if manifest["format"] == 1 else _study(manifest)
        if any(len(condition.levels) != len(study.factors) for condition in study.conditions) or study.planned < 1:
            raise ValueError("the conditions do not form a design")
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{folder} holds no run, as it has no {MANIFEST}. Give the --out folder of `lcasim run`."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise DamagedManifestError(
            f"{path} is damaged, or is not lcasim's. Any tables and checkpoints beside it are untouched. "
            "Restore it from a copy, or run the same study file into this folder to have it written again."
        ) from None
    return study


def manifest_text(study: StoredStudy) -> str:
    """JSON with a line for each key, and for each entry of a list."""
    shared: dict[str, int] = {}

    def position(value: Any) -> int:
        return shared.setdefault(_compact(value), len(shared))

    position_of_tuple = cache(position)

    def model_entry(model: StoredModel) -> dict[str, Any]:
        return model._asdict() | {"labels": position_of_tuple(model.labels), "true_values": position(model.true_values)}

    conditions = [
        {
            "levels": condition.levels,
            "fingerprint": condition.fingerprint,
            "settings": {section: position(keys) for section, keys in condition.settings.items()},
            "choice": position(condition.choice._asdict()),
            "models": [model_entry(model) for model in condition.models],
        }
        for condition in study.conditions
    ]
    head = {
        "format": FORMAT,
        "fingerprint": study.fingerprint,
        **study.engine._asdict(),
        "versions": study.versions[0],
        "earlier_versions": study.versions[1:],
        "name": study.name,
        "description": study.description,
        "seed": study.seed,
        "replications": study.replications,
        "study": study.document,
        "published": study.published,
        "hooks_file": study.hooks_file,
    }
    lists = {"design": map(_compact, study.design), "conditions": map(_compact, conditions), "shared": iter(shared)}
    lines = [f' "{key}": {json.dumps(value)}' for key, value in head.items()]
    lines += [f' "{key}": [\n  ' + ",\n  ".join(entries) + "\n ]" for key, entries in lists.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _study(manifest: dict[str, Any]) -> StoredStudy:
    shared = manifest["shared"]

    @cache
    def labels(position: int) -> tuple[Label, ...]:
        return tuple(Label(*label) for label in shared[position])

    def model(entry: dict[str, Any]) -> StoredModel:
        named, true_values = labels(entry["labels"]), tuple(shared[entry["true_values"]])
        if len(named) != len(true_values):
            raise ValueError("each label needs a true value")
        return StoredModel(entry["name"], tuple(entry["classes"]), entry["true_classes"], named, true_values)

    def condition(entry: dict[str, Any]) -> StoredCondition:
        choice = shared[entry["choice"]]
        return StoredCondition(
            entry["levels"],
            entry["fingerprint"],
            {section: shared[position] for section, position in entry["settings"].items()},
            Choice(**choice | {"tests": tuple(choice["tests"])}),
            tuple(map(model, entry["models"])),
        )

    return StoredStudy(
        manifest["name"],
        manifest["description"],
        manifest["seed"],
        manifest["replications"],
        [(term, sentences) for term, sentences in manifest["design"]],
        dict(manifest["study"]),
        manifest["published"],
        tuple(map(condition, manifest["conditions"])),
        Engine(manifest["generator"], manifest["estimator"]),
        [dict(versions) for versions in (manifest["versions"], *manifest["earlier_versions"])],
        hooks_file=manifest.get("hooks_file"),
    )
