# Every target does its own set-up. Needs Python 3.11 or later.

PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
# Hundreds of jobs start Python, three times slower without bytecode. Unlike pip, this uses all cores.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j0 -x '/tests/'
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-header --no-annotate

.PHONY: install install-dev demo lint test test-slurm calibration known-genes fuzz benchmark pins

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

calibration: install
	$(BIN)/python -m benchmarks.calibration $(ARGS)

fuzz: install-dev
	$(BIN)/python tests/fuzzing.py $(ARGS)

known-genes: install
	$(BIN)/python -m benchmarks.known_genes $(ARGS)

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
