PYTHON ?= python3
PORT ?= 8021
KILLS ?= 200
SEED ?= 1
BIN := .venv/bin
READY := .venv/.installed
FLOORS_INSTALL := build/floors/bin/uv pip install --quiet --python build/floors

.PHONY: install demo test test-postgres test-floors crash-test lint test-install test-peer bench bench-fairness constraints

install: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Cutcard needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: $(READY)
	$(BIN)/cutcard --home cutcard-demo demo --port $(PORT)

test: $(READY)
	$(BIN)/pytest --numprocesses auto --dist worksteal

# TESTS can name some of the files.
test-postgres: $(READY)
	$(BIN)/python -m tests.support.postgres $(BIN)/pytest --numprocesses auto --dist worksteal $(TESTS)

# The tests on the oldest versions of our direct dependencies that pyproject.toml allows.
test-floors:
	$(PYTHON) -m venv --clear build/floors
	build/floors/bin/pip install --quiet uv
	$(FLOORS_INSTALL) --resolution lowest-direct --editable '.[cluster,postgres,sso]'
	$(FLOORS_INSTALL) hypothesis playwright pytest pytest-xdist
	build/floors/bin/pytest $(TESTS)

crash-test: $(READY)
	$(BIN)/python -m tests.support.crashes $(KILLS) $(SEED)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: $(READY)
	$(BIN)/python .ci/installed.py

test-peer: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/peer/run

bench: $(READY)
	$(BIN)/python bench/speed.py
	$(BIN)/python bench/growth.py
	$(BIN)/python bench/faults.py
	$(BIN)/python bench/bulk.py
	$(BIN)/python bench/files.py
	$(BIN)/python bench/suppliers.py
	$(BIN)/python bench/live.py
	$(BIN)/python bench/feeds.py
	$(BIN)/python bench/tags.py
	$(BIN)/python bench/filings.py
	$(BIN)/python bench/posts.py
	$(BIN)/python bench/pages.py
	$(BIN)/python bench/moves.py
	$(BIN)/python bench/stalls.py

bench-fairness: $(READY)
	$(BIN)/python bench/fairness.py
	$(BIN)/python bench/edges.py
	$(BIN)/python bench/bands.py

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet --editable '.[dev]'
	build/pins/bin/pip freeze --exclude-editable > constraints.txt
