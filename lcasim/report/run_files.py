"""A run's folder reduced to its tables and report. It needs nothing but the folder."""

from pathlib import Path

from lcasim.ownership import Outputs
from lcasim.store.design import StoredStudy
from lcasim.store.manifest import read_manifest
from lcasim.summary.results import StudyResults, table_files, write_results

REPORT = "report.html"


def reduce(folder: str | Path, *, html: bool = True) -> StudyResults:
    """Reduce whatever a run has finished to its tables and report.

    Args:
        folder: The run's folder, from this release or an earlier one.
        html: Whether to write report.html. If not, an earlier one is deleted, as it would contradict the tables.
    """
    return write_run(read_manifest(Path(folder)), Path(folder), html)


def checked_outputs(study: StoredStudy, folder: Path, html: bool) -> Outputs:
    """Refuses if anyone else's file stands where a table or the report would go."""
    outputs = Outputs(folder)
    outputs.adopt_beside("tests.parquet", ["estimates.parquet"])
    outputs.check([*table_files(study), REPORT] if html else table_files(study))
    return outputs


def write_run(study: StoredStudy, folder: Path, html: bool) -> StudyResults:
    outputs = checked_outputs(study, folder, html)
    results = write_results(study, outputs)
    if html:
        from lcasim.report.page import report_page

        outputs.write(REPORT, report_page(results.summary))
    else:
        outputs.remove(REPORT)
    return results
