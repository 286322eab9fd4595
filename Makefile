PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint gold bench

demo: .venv/.product
	$(BIN)/casewright generate examples/brakes.csv examples/brake-variables.csv -o build/brake-tests.xlsx

test: .venv/.tools
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

gold: .venv/.tools
	$(BIN)/pytest -q -n auto --refresh-gold

bench: .venv/.tools
	$(BIN)/pip install -q -c constraints.txt slipcover
	$(BIN)/python benchmarks/logic.py
	$(BIN)/python benchmarks/sofl.py
	$(BIN)/python benchmarks/diagrams.py
	$(BIN)/python benchmarks/verifying.py
	$(BIN)/python benchmarks/sequences.py
	$(BIN)/python benchmarks/measuring.py
	$(BIN)/python benchmarks/synthesis.py

.venv/.product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
