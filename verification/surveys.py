"""A condition's tests on a sample with clusters and informative weights."""

from dataclasses import replace

import numpy as np

from lcasim.model.dataset import Design
from lcasim.selection.comparison import compare_class_counts
from lcasim.selection.nested import nested_test
from lcasim.streams import stream

CLUSTERS, CLUSTER_SIZE, FRAME_CLUSTERS = 150, 10, 1500


def survey_sample(population, rng):
    """Clusters are alike in class, x and z. Inclusion ties x and z to u1, so that unweighted tests would reject."""
    frame, (classes,) = population.sample(rng, FRAME_CLUSTERS * CLUSTER_SIZE)
    likeness = classes + frame.values("x") + frame.values("z") + rng.normal(0, 1, len(frame))
    clusters = likeness.argsort().reshape(FRAME_CLUSTERS, CLUSTER_SIZE)
    data = frame.cases(clusters[rng.integers(FRAME_CLUSTERS, size=CLUSTERS)].ravel())
    chance = np.where((data.values("x") + data.values("z") > 0) == data.values("u1"), 0.9, 0.45)
    design = Design(np.ones(len(data)), np.arange(len(data)) // CLUSTER_SIZE)
    return replace(data, weights=1 / chance, design=design).cases(rng.random(len(data)) < chance)


def survey_p_values(condition, replication):
    """By model and test."""
    data = survey_sample(condition.population, stream(condition.stream_key, replication, "survey"))
    fits, found = {}, {}
    for model in condition.models:
        if model.first not in fits:
            cases = data.columns(model.first.variables).usable_cases()
            (fits[model.first],) = compare_class_counts(model, cases, condition.plan, str(replication), lambda _: None)
        found |= {(model.name, test.test): test.p for test in fits[model.first].findings(model, data).tests}
    by_name = {model.name: fits[model.first] for model in condition.models}
    for smaller, larger in condition.comparisons:
        found[larger, "nested"] = nested_test(by_name[smaller], by_name[larger], condition.plan).p
    return found
