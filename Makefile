# Every target does its own set-up. Needs Python 3.11 or later.

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
# Hundreds of jobs start Python, three times slower without bytecode. Unlike pip, this uses all cores.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j0 -x '/tests/'
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-header --no-annotate
UV_INSTALL := $(BIN)/uv pip install --quiet -p
NEWEST := 3.14
# Every format's reader, every kind of kernel, and one run of Snakemake.
QUICK_TESTS := tests/workflow/test_small_studies.py tests/ld tests/io/test_store.py tests/test_compiled.py

.PHONY: install install-dev demo lint test test-slurm test-python test-latest test-lowest \
	calibration known-genes gene-weights fuzz benchmark pins

install: .venv/.installed
	@$(COMPILE) scripts

install-dev: install .venv/.installed-dev

demo: install
	$(BIN)/twasflow demo demo

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy

test: lint
	$(BIN)/pytest -n 2 $(ARGS)

test-slurm: install-dev
	tests/slurm/one_node.sh $(BIN)/pytest -m slurm tests/slurm $(ARGS)

# A quick part of the tests on the newest Python: from the PATH, or else from conda-forge.
test-python: install-dev
	command -v python$(NEWEST) || test -d .venv/python || \
		micromamba create -qy -p $(CURDIR)/.venv/python -c conda-forge python=$(NEWEST)
	PATH="$$PATH:$(CURDIR)/.venv/python/bin" $(BIN)/uv venv -q --allow-existing \
		--no-python-downloads -p $(NEWEST) .venv/newest
	$(UV_INSTALL) .venv/newest/bin/python --no-deps -r envs/requirements-dev.txt -e .
	.venv/newest/bin/pytest -n 2 $(or $(ARGS),$(QUICK_TESTS))

# All tests, with the newest or the oldest libraries that pyproject.toml allows.
test-latest test-lowest: test-%: install-dev
	$(BIN)/uv venv -q --clear -p $(BIN)/python .venv/$*
	$(UV_INSTALL) .venv/$*/bin/python --resolution $(if $(filter lowest,$*),lowest-direct,highest) -e .
	$(UV_INSTALL) .venv/$*/bin/python -e '.[dev]'
	.venv/$*/bin/pytest -n 2 $(ARGS)

calibration: install
	$(BIN)/python -m benchmarks.calibration $(ARGS)

fuzz: install-dev
	$(BIN)/python tests/fuzzing.py $(ARGS)

known-genes: install
	$(BIN)/python -m benchmarks.known_genes $(ARGS)

gene-weights: install
	$(BIN)/python -m benchmarks.gene_weights $(ARGS)

benchmark: install
	$(BIN)/python -m benchmarks.genome $(ARGS)

# After a change to the dependencies in pyproject.toml. ARGS=--upgrade moves every pin.
pins: install-dev
	$(PIN) $(ARGS) -o envs/requirements.txt
	$(PIN) $(ARGS) --extra dev -c envs/requirements.txt -o envs/requirements-dev.txt

$(BIN)/python:
	$(if $(PYTHON),,$(error twasflow needs Python 3.11 or later: make PYTHON=/path/to/python))
	@$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/.installed: envs/requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing into .venv"
	$(PIP) -r $< -e .
	-$(COMPILE) .venv/lib
	@touch $@

.venv/.installed-dev: envs/requirements-dev.txt .venv/.installed
	$(PIP) -r $<
	-$(COMPILE) .venv/lib
	@touch $@
