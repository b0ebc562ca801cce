PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# Tests start hundreds of processes, which would each compile their Python again.
unexport PYTHONDONTWRITEBYTECODE

PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-all lint format docs dist install install-all bench leaderboard examples test-wheel test-lowest

demo: install
	$(BIN)/knucklebones train configs/selfplay-short.yaml --out $(RUN)
	$(BIN)/knucklebones export $(RUN) $(RUN)/agent.safetensors
	$(BIN)/knucklebones evaluate $(RUN)/agent.safetensors --no-adjust

test: install
	$(PYTEST) -m "not slow"

test-all: install-all test
	$(PYTEST) -m slow

docs: install-all
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/site

dist: install-all
	rm -rf dist
	$(BIN)/python -m build
	$(BIN)/twine check --strict dist/*

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

test-wheel: install
	$(BIN)/python tools/check_install.py

test-lowest: install
	$(BIN)/python tools/check_install.py --lowest

leaderboard: install
	$(BIN)/knucklebones solve
	$(BIN)/python tools/leaderboard.py

bench: install-all
	$(BIN)/python benchmarks/environments.py --rounds 15
	$(BIN)/python benchmarks/jax_speed.py --rounds 9
	$(BIN)/python benchmarks/mctx_speed.py --rounds 9
	$(BIN)/python benchmarks/search.py --rounds 9
	$(BIN)/python benchmarks/records.py --games 3000
	$(BIN)/python benchmarks/training_speed.py
	$(BIN)/python benchmarks/training_efficiency.py --turns 9
	$(BIN)/python benchmarks/positions.py tabular '{"faces": 3}'
	$(BIN)/python benchmarks/positions.py sample '{"faces": 3}' --split test
	$(BIN)/python benchmarks/best_response.py
	$(BIN)/python benchmarks/estimates.py times
	$(BIN)/python benchmarks/solver.py

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

install-all: $(VENV)/.installed-all

$(VENV)/.installed-all: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev-all]"
	touch $@

-include examples/examples.mk
