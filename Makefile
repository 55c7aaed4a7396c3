PYTHON ?= python3
BIN := .venv/bin
EXPORT := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
# Tests start many interpreters, and wait a lot. Those in a sandbox cannot store what they compile.
PYTEST := $(BIN)/python -m compileall -q src && $(BIN)/python -m pytest -n 4 --dist loadgroup
# Without cached bytecode, each of those interpreters would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quick test live lint format requirements page setup

test: setup
	$(PYTEST)

quick: setup  # The logic, without the tests that are marked slow.
	$(PYTEST) -m 'not live and not slow'

live: setup  # Slow: real questions for the default local model.
	$(BIN)/python -m pytest -m live -v --durations 0

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

requirements: setup  # After a change to the dependencies in pyproject.toml.
	$(EXPORT) -o requirements.txt
	$(EXPORT) --group dev -c requirements.txt -o requirements-dev.txt

page:  # Formats the workbench's scripts, and rebuilds its CodeMirror from the versions that page/ pins. Needs Node.js.
	cd page && npm ci && npm run format && npm run build

setup:
	@$(PYTHON) -c 'import ask; ask.set_up(ask.ROOT / "requirements-dev.txt")'
