"""A study's folder reduced to its tables."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.columns import STUDY_ESTIMATES, STUDY_FITS, with_factors
from lcasim.errors import InputError
from lcasim.files import table_writer
from lcasim.ownership import Outputs
from lcasim.store.checkpoints import Checkpoints, has_checkpoints
from lcasim.store.design import StoredCondition, StoredStudy
from lcasim.store.tabled import refuse_smaller_tables
from lcasim.summary.agreement import compare_with_published
from lcasim.summary.effects import effects_table
from lcasim.summary.estimates import estimate_rows
from lcasim.summary.measures import measures_of
from lcasim.summary.reducer import Summary, reduce_study
from lcasim.summary.tables import table_of
from lcasim.summary.tallies import TALLIES


@dataclass(frozen=True)
class StudyResults:
    """What `lcasim.run` returns. Each table is also a Parquet file in `folder`."""

    folder: Path
    summary: Summary

    @property
    def fits(self) -> pa.Table:
        """Read from disk when asked for, since it can be large."""
        return pq.read_table(self.folder / "fits.parquet")

    @property
    def estimates(self) -> pa.Table:
        """Read from disk when asked for, since it can be very large."""
        return pq.read_table(self.folder / "estimates.parquet")

    @property
    def tests(self) -> pa.Table:
        return self.summary.tables["tests"]

    @property
    def enumeration(self) -> pa.Table:
        return self.summary.tables["enumeration"]

    @property
    def classification(self) -> pa.Table:
        return self.summary.tables["classification"]

    @property
    def recovery(self) -> pa.Table:
        return self.summary.tables["recovery"]

    @property
    def effects(self) -> pa.Table:
        return self.summary.tables["effects"]

    @property
    def convergence(self) -> pa.Table:
        return self.summary.tables["convergence"]


def table_files(study: StoredStudy) -> list[str]:
    names = ["fits", "estimates", "effects", *TALLIES]
    if study.published:
        names.append("published")
    return [f"{name}.parquet" for name in names]


def write_results(study: StoredStudy, outputs: Outputs) -> StudyResults:
    summary = _reduce_and_write_long_tables(study, outputs)
    summary.tables["effects"] = effects_table(measures_of(summary))
    if (comparison := compare_with_published(summary)) is not None:
        summary.tables["published"] = comparison
    else:
        outputs.remove("published.parquet")
    for name, table in summary.tables.items():
        outputs.write(f"{name}.parquet", table)
    return StudyResults(outputs.folder, summary)


def _reduce_and_write_long_tables(study: StoredStudy, outputs: Outputs) -> Summary:
    """The fits and estimates may not fit in memory, so they are written as the records go by."""
    checkpoints = _checkpoints_to_reduce(study, outputs.folder)
    with (
        outputs.writing("fits.parquet") as fits_path,
        table_writer(fits_path, with_factors(study.factors, STUDY_FITS)) as add_fits,
        outputs.writing("estimates.parquet") as estimates_path,
        table_writer(estimates_path, with_factors(study.factors, STUDY_ESTIMATES)) as add_estimates,
    ):

        def keep(condition: StoredCondition, records: pa.Table) -> None:
            fits = records.select(STUDY_FITS.names).filter(records["classes"].is_valid())  # a hook makes no fit
            fit_columns = {name: fits[name] for name in STUDY_FITS.names}
            add_fits(table_of(study.factors, condition.levels, STUDY_FITS, fit_columns))
            for columns in estimate_rows(records, condition):
                add_estimates(table_of(study.factors, condition.levels, STUDY_ESTIMATES, columns))

        return reduce_study(study, checkpoints, keep=keep)


def _checkpoints_to_reduce(study: StoredStudy, folder: Path) -> Checkpoints:
    checkpoints = Checkpoints(folder, study)
    if has_checkpoints(folder):
        refuse_smaller_tables(folder, study, checkpoints)
    conditions = {condition.fingerprint for condition in study.conditions}
    inside = sum((checkpoints.finished(condition) <= study.replications).sum() for condition in conditions)
    if not inside:
        raise InputError(
            f"{folder} has no checkpoints of this study, so nothing was written, and any tables there are kept. "
            f"See what it holds with: lcasim status {folder}"
        )
    if outside := checkpoints.total() - inside:
        message = "The checkpoints also keep %s replications that the study now leaves out. Ask for them to see them."
        logging.getLogger("lcasim").info(message, f"{outside:,}")
    return checkpoints
