"""Encodings, fonts and settings that differ between users' machines."""

import os
import shutil
import subprocess
import sys

import pytest
from stored import MODEL, fit, store
from threadpoolctl import threadpool_info, threadpool_limits

import lcasim
from lcasim.report.plots import canvas
from lcasim.simulation import tasks

NAME = "χ² β≥0.9 größe ąę 中文 ы"


@pytest.fixture
def folder(tmp_path):
    return store(tmp_path, [[fit(model=NAME)]], models=[MODEL._replace(name=NAME)], levels={"θ": "Ω"})


def test_greek_on_a_cp1252_stream(folder):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-m", "lcasim", "report", folder], env=environment)
    assert r"\u03c7² \u03b2\u22650.9 größe" in printed.decode("cp1252")


def test_greek_in_latex(cli, folder):
    cli("report", folder, "--export=tex")
    text = (folder / "tables" / "enumeration.tex").read_text(encoding="utf-8")
    assert r"$\chi$² $\beta$$\geq$0.9 größe" in text
    assert r"中\else(U+4E2D)" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no LaTeX here")
def test_exported_latex_compiles_whatever_the_names(cli, tmp_path):
    every = "".join(map(chr, [*range(0x20, 0x460), *range(0x2010, 0x2090), 0x20AC, 0x4E2D, 0x1F600]))
    cli("report", store(tmp_path, [[fit()]], levels={"size": every}), "--export=tex")
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + r"\input{tables/enumeration.tex}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-1000:]


def test_a_plot_spells_out_what_no_font_has(monkeypatch, caplog):
    monkeypatch.setattr(canvas, "_fonts", lambda: ("DejaVu Sans",))
    canvas._warn_of_fonts.cache_clear()
    assert canvas.short("χ² 中") == "χ² U+4E2D"
    assert "font" in caplog.text


def test_check_gives_the_caller_its_blas_threads_back(small_study):
    tasks._prepare_process.cache_clear()  # as in a fresh session
    with threadpool_limits(2):
        before = threadpool_info()
        lcasim.check(lcasim.load_study(small_study, replications=1), only=["size=120", "quality=high"])
        assert all(library in threadpool_info() for library in before)
