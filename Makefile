# Needs Python 3.11 or later. Each target sets up .venv with the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c requirements.lock

.PHONY: demo test lint benchmark lock

demo: .venv/.product
	$(BIN)/tapelake demo demo

test: .venv/.tests
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.tests
	$(BIN)/python -m benchmarks

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--group test --group lint --no-header --no-annotate -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.product: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/.tests: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) -e ".[instruments,outbreak]" --group test --group lint
	touch $@
