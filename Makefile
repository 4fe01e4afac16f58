PYTHON ?= python3
PROCESSES ?= 3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-slow lint gpu

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

# Many tests wait for a service, so even two cores have room for three processes. They start
# hundreds of programs, each of which would compile the source if Python may not cache it.
test: MARKS = not slow
test-slow: MARKS = slow
test test-slow: $(INSTALLED)
	$(BIN)/python -m compileall -q icer icer_core app worker harness
	OMP_NUM_THREADS=1 $(BIN)/pytest -m '$(MARKS)' --numprocesses $(PROCESSES) --dist loadgroup --no-loadscope-reorder

gpu: $(INSTALLED)
	$(BIN)/python -m benchmarks.gpu

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ICER needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e '.[dev]'
	touch $@
