PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# pip makes no bytecode for an editable install, and Python may have been told to keep none.
COMPILE := $(BIN)/python -m compileall -q pipeline jobs

.PHONY: demo test test-valkey lint redis clean

demo: $(VENV)/.installed
	$(BIN)/amortilp demo

test: lint redis
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-valkey: $(VENV)/.installed-dev
	tests/support/get-server.sh valkey $(VENV)/servers
	AMORTILP_TEST_SERVER=valkey $(BIN)/pytest --numprocesses 2 tests/cache

redis: | $(BIN)/pip
	tests/support/get-server.sh redis $(VENV)/servers

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports --no-cache

clean:
	rm -rf $(VENV)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(COMPILE)
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(COMPILE)
	touch $@ $(VENV)/.installed
