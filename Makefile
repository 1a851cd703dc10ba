PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test reference faults chance bounds oldest benchmark

demo: .venv/product
	$(BIN)/stmotif sweep sweeps/demo.yaml
	@echo; echo "The report, to open in a browser:"
	@$(BIN)/stmotif report results/demo

test: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The pages that are made from the keys' declarations.
reference: .venv/product
	$(BIN)/stmotif schema > docs/sweep.schema.json
	$(BIN)/stmotif schema --format markdown > docs/keys.md

# The whole fault campaign, of which `make test` runs a sample.
faults: .venv/tests
	$(BIN)/pytest tests/engine/test_faults.py tests/engine/test_setup_faults.py \
		tests/store/test_concurrent_runs.py --campaign --verbose

# How often noise passes for a finding, and planted events stand out. `make test` runs a sample of this too.
chance: .venv/tests
	$(BIN)/pytest tests/analyses/test_significance.py tests/analyses/test_events.py --campaign --numprocesses 2 \
		-k "seldom or stand_out" -rP --show-capture=stdout

# The kernels' tests with every index checked. Such kernels are slow, so they get a cache of their own.
bounds: .venv/tests
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(CURDIR)/.venv/checked-kernels" $(BIN)/pytest --numprocesses 2 \
		tests/analyses -k "not stumpy and not seldom"

# The tests, on the lowest version of each dependency that pyproject.toml allows.
oldest:
	$(PYTHON) -m venv .venv/oldest
	grep -o '"[A-Za-z][A-Za-z0-9-]*>=[0-9.]*"' pyproject.toml | tr -d '"' | sed 's/>=/==/' > .venv/oldest/constraints.txt
	.venv/oldest/bin/pip install --quiet --constraint .venv/oldest/constraints.txt --editable ".[test]"
	.venv/oldest/bin/pytest --numprocesses 2 --dist loadfile

benchmark: .venv/tests
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/tests: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[test]"
	@touch $@ .venv/product
