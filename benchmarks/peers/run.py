"""Fits a list of jobs with StepMix or scikit-learn. Prints what run.R does.

Usage: run.py PEER JOBS.csv
"""

import csv
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from sklearn.mixture import GaussianMixture
from stepmix.stepmix import StepMix


def stepmix(data, job, starts, tolerance):
    answers = data.filter(regex="^u")
    answers = answers - answers.min()
    family = ("binary" if answers.max().max() == 1 else "categorical") + "_nan" * bool(answers.isna().any().any())
    covariates = data[job["class_on"].split()] if job.get("class_on") else None
    structural = {"structural": "covariate", "structural_params": {"method": "newton-raphson", "lr": 1}}
    model = StepMix(
        int(job["classes"]),
        measurement=family,
        n_init=starts,
        abs_tol=tolerance / len(data),  # it compares the mean log-likelihood
        max_iter=5000,
        random_state=1,
        progress_bar=0,
        **(structural if job.get("class_on") else {}),
    )
    return model.fit(answers, covariates).score(answers, covariates) * len(data), model.n_parameters


def scikit_learn(data, job, starts, tolerance):
    y = data.filter(regex="^y").to_numpy()
    structure = "diag" if job["covariances"] == "zero" else "full"
    model = GaussianMixture(
        int(job["classes"]),
        covariance_type=structure,
        n_init=starts,
        tol=tolerance / len(y),
        max_iter=5000,
        random_state=1,
    )
    loglik = model.fit(y).score(y) * len(y)
    return loglik, model._n_parameters()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, jobs = sys.argv[1:]
    fit = {"StepMix": stepmix, "scikit-learn": scikit_learn}[peer]
    for job in csv.DictReader(Path(jobs).read_text().splitlines()):
        data = pd.read_csv(job["file"])
        began = time.process_time()
        loglik, parameters = fit(data, job, int(job["starts"]), float(job["tolerance"]))
        print(f"result {loglik:.8f} {parameters} {time.process_time() - began:.6f}")
