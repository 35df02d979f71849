PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run install test lint bench system

run: install
	$(BIN)/benchside run pick

install: $(INSTALLED)

test: install
	@sh scripts/install-system.sh $(PYTHON) tmux
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit 1; done

system:
	@sh scripts/install-system.sh $(PYTHON) tesseract:tesseract-ocr bwrap:bubblewrap

# torch goes first and alone, so that nothing else picks a newer, larger build of it.
$(INSTALLED): pyproject.toml constraints.txt | system
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
