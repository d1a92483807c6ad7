"""The package's shape, its compiled-code cache, and the examples in its docs."""

import ast
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import CONFIGS

import lcasim
from lcasim.families import FAMILIES

ROOT = CONFIGS.parent
PACKAGE = ROOT / "lcasim"
BASE = ["__init__", "arrays", "errors", "labels", "names", "streams", "versions", "files", "ownership", "progress"]
LAYERS = [
    *BASE,
    "startup",
    "hooks",
    "examples",
    "distributions",
    "formulas",
    "kernels",
    "model",
    "families",
    "latent",
    "mixture",
]
LAYERS += [
    "estimation",
    "inference",
    "selection",
    "columns",
    "store",
    "data",
    "study",
    "truth",
    "summary",
    "simulation",
]
LAYERS += ["analysis", "report", "resolved", "api", "cli", "__main__"]
SAME_LAYER = {"population": "study"}  # a population is read from a study's keys, and is part of its conditions


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]


def height(layer):
    return LAYERS.index(SAME_LAYER.get(layer, layer))


def test_imports_point_one_way():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for module in imports(path):
            if module.startswith("lcasim."):
                assert height(module.split(".")[1]) <= height(layer), f"{path} imports {module}"


def test_nothing_outside_the_families_names_one():
    """By importing it, looking it up, comparing a variable's family with its name, or naming its own estimates."""
    names = "|".join(FAMILIES)
    naming = re.compile(rf"""families\.({names})\b|FAMILIES\[["']|(family|Variable\()[^\n]*["']({names})["']""")
    for path in set(PACKAGE.rglob("*.py")) - set((PACKAGE / "families").rglob("*.py")):
        assert not naming.search(path.read_text()), path
        assert not re.search(r"""kind[^\n]*["'](rate|zero_inflation)["']""", path.read_text()), path


@pytest.mark.parametrize(("library", "home"), [("numba", "kernels"), ("yaml", "document.py"), ("matplotlib", "plots")])
def test_a_library_has_one_home(library, home):
    users = [path for path in PACKAGE.rglob("*.py") if any(name.split(".")[0] == library for name in imports(path))]
    assert users
    assert all(home in path.parts for path in users)


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lcasim", "--help"], capture_output=True, text=True
    )
    assert "Commands" in done.stdout
    assert not re.search("numba|numpy|scipy|pyarrow|matplotlib", done.stderr)


def test_another_cpu_with_no_cache_folder_gives_the_same_fit(tmp_path):
    (tmp_path / "file").touch()
    call = f"lcasim.fit({str(CONFIGS / 'macready.csv')!r}, items='u1-u4', weights='count', classes=2)"
    code = f"import lcasim; print({call}.chosen.row['loglik'])"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "LCASIM_CACHE": str(tmp_path / "file" / "cache")}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment, check=True)
    here = lcasim.fit(CONFIGS / "macready.csv", items="u1-u4", weights="count", classes=2).chosen.row["loglik"]
    assert float(done.stdout) == pytest.approx(here, abs=1e-6)
    assert "Compiling" in done.stderr


def test_examples_are_copied_and_never_overwritten(cli, tmp_path):
    (tmp_path / "first.yaml").write_text("mine")
    cli("examples", tmp_path)
    assert (tmp_path / "first.yaml").read_text() == "mine"
    assert lcasim.load_study(tmp_path / "study2.yaml").published["figures"]


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_example_study_runs(path, tmp_path):
    hooks = path.with_suffix(".py")
    study = lcasim.load_study(path, replications=1, hooks=hooks if hooks.exists() else None)
    fits = lcasim.run(study, tmp_path, only=study.conditions[-1].filters, jobs=1, html=False).fits
    assert all(fits["converged"].to_pylist())


def test_the_iris_example_prints_the_lectures_figure(capsys):
    runpy.run_path(str(CONFIGS / "iris.py"))
    assert "3 classes: loglik -361.426" in capsys.readouterr().out


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|python|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem)
def test_the_docs_examples_run(page, cli, inline, tmp_path, monkeypatch):
    """A block that opens with `# NAME.yaml` or `# NAME.py` is saved so. Console lines start with `$ lcasim`."""
    monkeypatch.chdir(tmp_path)
    cli("examples", "configs")
    for kind, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.py)\n", text):
            Path(named[1]).write_text(text)
        elif kind == "python":
            exec(text, {})
        elif kind == "yaml":
            path = Path(re.match(r"# (\S+)", text)[1])
            path.write_text(text)
            assert lcasim.load_study(path).conditions
        else:
            for line in re.findall(r"^\$ lcasim (.*)", text.replace("\\\n", ""), re.MULTILINE):
                cli(*shlex.split(line, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_in_the_docs_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
