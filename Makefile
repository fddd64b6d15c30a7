PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := src/boxwrench/benchmark/example
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt

# Compiling every module of torch and transformers takes minutes. Python compiles the few in use, once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv/.core | runs/inbox
	$(BIN)/boxwrench crossover example --out runs/example
	@printf '\nTo label these messages and write rules in your browser, run:\n\n    $(BIN)/boxwrench open runs/inbox\n'

# The example's training texts and rules, without its labels. It is made once, as it will hold yours.
runs/inbox: | .venv/.core
	@$(BIN)/boxwrench init example --rules $(EXAMPLE)/rules.toml --out $@ >/dev/null

# One thread a test process: more would only fight over the cores.
test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "boxwrench needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[torch,llm,deepl,dask,test]'
	touch $@ .venv/.core
