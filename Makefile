PYTHON ?= python3
SOAK ?= 100
BIN := .venv/bin
SOAKING = FUNCTREE_SOAK=$(SOAK) NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/build/soak OMP_NUM_THREADS=1

.PHONY: demo test lint soak mutants bench bench-quick clean

demo: .venv/verify.installed  ## fit the penguins to a tree and a budget, write the exports and check that they agree
	$(BIN)/python examples/demo.py

test: .venv/dev.installed
	$(BIN)/python -m compileall -q functree exporters
	$(BIN)/python -m tests.warm
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/dev.installed  ## every property at SOAK times the examples, with bounds checks and dirty memory
	$(SOAKING) $(BIN)/python -m tests.warm
	$(SOAKING) MALLOC_PERTURB_=1 $(BIN)/pytest -q -n auto --dist worksteal -m hypothesis

mutants: .venv/dev.installed  ## plant bugs one at a time, and see the tests catch each
	$(BIN)/python -m tests.mutants

bench: .venv/bench.installed
	$(BIN)/python -m benchmarks

bench-quick: .venv/bench.installed
	$(BIN)/python -m benchmarks --quick

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
