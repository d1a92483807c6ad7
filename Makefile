PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PLATFORMS := x86_64-apple-darwin aarch64-apple-darwin x86_64-pc-windows-msvc x86_64-manylinux_2_17 aarch64-manylinux_2_28
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
LCASIM := $(BIN)/lcasim
STUDIES := study1 study2 study3
PUBLISHED := enumeration.parquet classification.parquet published.parquet run.json report.html

.PHONY: demo test test-lowest wheels lint verify bench $(STUDIES) paper paper-one-start publish

# Each stamp file stands for the environment with one of the package's extras installed.
.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/with-core: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/with-%: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

demo: .venv/with-core
	$(LCASIM) run configs/study2.yaml --replications 20 --out results/demo

test: .venv/with-test
	$(BIN)/pytest $(IN_PARALLEL)

# The same tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: .venv/with-versions
	$(BIN)/uv venv --quiet --clear --python 3.11 .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[test,dask]'
	.venv/lowest/$(notdir $(BIN))/pytest $(IN_PARALLEL)

# Every dependency has a binary wheel for each platform.
wheels: .venv/with-versions
	for platform in $(PLATFORMS); do \
	    $(BIN)/uv pip compile --quiet pyproject.toml --extra dask --only-binary :all: \
	        --python-version 3.11 --python-platform $$platform > /dev/null || exit; \
	done

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

verify: .venv/with-core
	$(BIN)/python verification/verify.py $(PARTS)

bench: .venv/with-bench
	$(BIN)/python benchmarks/compare.py
	$(BIN)/python benchmarks/commands.py

$(STUDIES): .venv/with-core
	$(LCASIM) run configs/$@.yaml --out runs/paper/$@

paper: $(STUDIES)

paper-one-start: .venv/with-core
	$(LCASIM) run configs/study1.yaml --out runs/paper-one-start/study1 \
	    --set 'estimation.starts={4: 1}' --set 'enumeration.tests=[lmr]' --set estimation.recovery=false

publish: paper paper-one-start
	for run in $(STUDIES:%=paper/%) paper-one-start/study1; do \
	    mkdir -p results/$$run && cp $(PUBLISHED:%=runs/$$run/%) results/$$run || exit; \
	done
