"""Format 1's run.json, which held each condition's settings but nothing that follows from them."""

import json
from collections.abc import Iterator
from typing import Any

from lcasim.errors import listing
from lcasim.selection.choice import Choice
from lcasim.store.design import StoredCondition, StoredModel, StoredStudy
from lcasim.store.format1.population import Population
from lcasim.store.format1.truth import true_values
from lcasim.versions import Engine


def convert_manifest(manifest: dict[str, Any]) -> StoredStudy:
    document, conditions = manifest["study"], tuple(map(_condition, manifest["conditions"]))
    return StoredStudy(
        document["name"],
        document["description"],
        document["seed"],
        document["replications"],
        list(_design(document, conditions)),
        document,
        manifest["published"],
        conditions,
        Engine(generator=1, estimator=1),
        [dict(versions) for versions in (manifest["versions"], *manifest["earlier_versions"])],
        format=1,
    )


def _condition(entry: dict[str, Any]) -> StoredCondition:
    settings = entry["settings"]
    population, plan = Population(settings["population"]), settings["enumeration"]
    estimated = settings["estimation"].get("recovery", True) and population.classes in plan["classes"]
    models = []
    for name, model in settings["models"].items():
        truth = dict(true_values(population, model)) if estimated else {}
        models.append(
            StoredModel(name, tuple(plan["classes"]), population.classes, tuple(truth), tuple(truth.values()))
        )
    draws = None if plan["draws"] == "sequential" else plan["draws"]
    choice = Choice(tuple(plan["tests"]), plan["alpha"], plan["rule"], draws)
    return StoredCondition(entry["levels"], entry["fingerprint"], settings, choice, tuple(models), format=1)


def _design(document: dict[str, Any], conditions: tuple[StoredCondition, ...]) -> Iterator[tuple[str, str]]:
    """Format 1 kept no sentences, so the models are given as they were written."""
    each = f"Replications of each: {document['replications']:,}."
    yield "Runs", f"Conditions: {len(conditions):,}. {each} Seed: {document['seed']}."
    for factor in conditions[0].levels:
        yield f"Factor {factor}", f"{listing(dict.fromkeys(condition.levels[factor] for condition in conditions))}."
    for section in ("models", "enumeration", "estimation"):
        if document.get(section):
            yield section.capitalize(), json.dumps(document[section], ensure_ascii=False).replace('"', "")
