PYTHON ?= python3
BIN := .venv/bin
OLD := .venv/old-pytest/bin
NEWEST_PYTHON ?= python3.14
NEWEST := .venv/newest-python

# pytest rewrites the asserts of every package that has a plug-in, ours too, unless it loads none itself.
PYTEST := $(BIN)/pytest -q --disable-plugin-autoload -p xdist -p hypothesispytest -n auto --dist worksteal

.PHONY: demo test test-slow old-pytest newest-python lint gold bench

demo: .venv/.product
	$(BIN)/casewright generate examples/brakes.csv examples/brake-variables.csv -o build/brake-tests.xlsx

test: .venv/.tools
	$(BIN)/python -m compileall -q src
	$(PYTEST) -m 'not slow'

test-slow: .venv/.tools
	$(BIN)/python -m compileall -q src
	$(PYTEST) -m slow

# The plug-in under old releases, each as pytest/pluggy. 6.2.0 with 0.12.0 is the oldest that measures.
# Before 6.2.4, pytest cannot rewrite asserts on these versions of Python.
old-pytest:
	$(PYTHON) -m venv .venv/old-pytest
	$(OLD)/pip install -q -c constraints.txt -e .
	set -e; for pair in 6.1.2/0.13.1 6.2.0/0.12.0 6.2.5/1.0.0 7.0.0/0.12.0 8.0.0/1.3.0; do \
	  $(OLD)/pip install -q pytest==$${pair%/*} pluggy==$${pair#*/}; \
	  case $$pair in 6.1.*|6.2.0/*) plain=--assert=plain;; *) plain=;; esac; \
	  PYTEST_ADDOPTS=$$plain $(OLD)/pytest -q -c /dev/null -p no:cacheprovider --noconftest \
	    tests/pytest_plugin/test_pytest_versions.py; \
	done

# The probes and the recording depend on the version of Python, so they also run under the newest.
newest-python:
	$(NEWEST_PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/pip install -q -c constraints.txt -e . cloudpickle hypothesis pytest pytest-cov pytest-xdist
	$(NEWEST)/bin/pytest -q -n auto -W ignore::SyntaxWarning \
	  tests/sources/python/probes tests/sources/python/recording tests/pytest_plugin

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

gold: .venv/.tools
	$(PYTEST) --refresh-gold

bench: .venv/.tools
	$(BIN)/pip install -q -c constraints.txt allpairspy slipcover
	$(BIN)/python benchmarks/logic.py
	$(BIN)/python benchmarks/bulk.py $(if $(OLDER),--older $(OLDER))
	$(BIN)/python benchmarks/writers.py
	$(BIN)/python benchmarks/arithmetic.py
	$(BIN)/python benchmarks/tables.py
	$(BIN)/python benchmarks/pairwise.py
	$(BIN)/python benchmarks/sofl.py
	$(BIN)/python benchmarks/diagrams.py
	$(BIN)/python benchmarks/verifying.py
	$(BIN)/python benchmarks/sequences.py
	$(BIN)/python benchmarks/measuring.py
	$(BIN)/python benchmarks/synthesis.py
	$(BIN)/python benchmarks/mutants.py
	$(BIN)/python benchmarks/c_measuring.py
	$(BIN)/python benchmarks/c_peers.py
	$(BIN)/python benchmarks/c_tests.py

.venv/.product: pyproject.toml constraints.txt src/casewright.pth
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
