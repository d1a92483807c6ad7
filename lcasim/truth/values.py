"""The true value of each figure that a model reports."""

import numpy as np

from lcasim.arrays import Floats
from lcasim.labels import Label, by_class
from lcasim.latent.attributes import profiles
from lcasim.mixture.model import Model
from lcasim.model.specification import Specification
from lcasim.population.population import Population
from lcasim.truth.averages import Grid, Truth
from lcasim.truth.responses import Responses
from lcasim.truth.traits import counterparts, trait_values


def true_values(population: Population, model: Model) -> Floats:
    """In the order of the model's labels, with NaN where there is none."""
    grid, whole, real = Grid(population), model.whole, population.specification
    known = {label: float(row.value) for label, row in population.mixture.structure.table.reported.items()}
    matched = counterparts(grid, whole, known)
    found = Responses(grid, whole, matched, known).values() | trait_values(grid, whole, matched)
    found |= _membership(grid, whole, known) | _transitions(grid, whole, known)
    labels = model.labels(population.classes)
    for label in labels:
        if label.kind == "outcome_difference":
            mean = Label("outcome_mean", label.class_number, label.variable)
            found[label] = found.get(mean, np.nan) - found.get(
                mean._replace(class_number=int(str(label.level))), np.nan
            )
        elif label.kind == "trait_variance" and not real.traits.random:
            found.setdefault(label, 0.0)
    if whole.attributes and real.attributes and list(dict(whole.attributes.items)) == list(dict(real.attributes.items)):
        mastery = profiles(real.attributes).T @ grid.priors[0].mean(axis=1)
        found |= {
            Label("mastery", None, name): share
            for name, share in zip(dict(real.attributes.items), mastery, strict=True)
        }
        found |= {label: 0.0 for label in labels if label.kind == "attribute_effect" and label not in found}
    return np.array([found.get(label, np.nan) for label in labels])


def _membership(grid: Grid, model: Specification, known: Truth) -> Truth:
    real = grid.population.specification
    wave = real.wave_of[model.waves.indicators[0][0] if model.waves else model.indicators[0]]
    found = by_class(Label("share"), grid.priors[wave].mean(axis=1))
    labels = [Label("class_intercept"), *(Label("class_slope", covariate=name) for name in model.class_on)]
    if set(real.class_on) <= set(model.class_on) and not wave:
        logits = [
            [known.get(label._replace(class_number=c + 1), 0.0) for c in range(grid.population.classes)]
            for label in labels
        ]
    else:
        logits = grid.class_logits(model.class_on, wave).T.tolist()
    for label, values in zip(labels, logits, strict=True):
        found |= by_class(label, values)
    return found


def _transitions(grid: Grid, model: Specification, known: Truth) -> Truth:
    real, classes = grid.population.specification.waves, grid.population.classes
    if not (real and model.waves):
        return {}
    own_waves = [grid.population.specification.wave_of[names[0]] for names in model.waves.indicators]
    skipped = own_waves[0]
    if own_waves != list(range(skipped, skipped + len(own_waves))):
        return {}
    found: Truth = {}
    for wave, step in enumerate(grid.mixture.parts.transitions[skipped:], 2):
        for origin, row in enumerate(step):
            label = Label("transition", None, None, str(origin + 1), None, wave)
            if not model.waves.transitions_on:
                weights = grid.priors[skipped + wave - 2, origin]
                found |= by_class(
                    label, grid.spread_out(row.probabilities(grid.x)) @ weights / max(weights.sum(), 1e-300)
                )
            elif set(real.transitions_on) <= set(model.waves.transitions_on):
                theirs = label._replace(wave=skipped + wave)
                found |= by_class(label, [known[theirs._replace(class_number=c + 1)] for c in range(classes)])
                found |= by_class(
                    label._replace(kind="transition_intercept"), np.array(row.intercepts) - row.intercepts[-1]
                )
                for name in model.waves.transitions_on:
                    slopes = np.array(row.slopes.get(name, np.zeros(classes)))
                    found |= by_class(Label("transition_slope", None, None, None, name, wave), slopes - slopes[-1])
    return found
