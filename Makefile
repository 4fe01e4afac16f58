PYTHON ?= python3
PROCESSES ?= 3
BIN := .venv/bin
INSTALLED := .venv/.installed
NEWEST := build/newest
TORCH := $(shell sed -n 's/^torch==//p' constraints.txt)

.PHONY: demo test test-slow test-newest test-image lint gpu

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

# Many tests wait for a service, so even two cores have room for three processes. They start
# hundreds of programs, each of which would compile the source if Python may not cache it.
test test-newest: MARKS = not slow
test-slow: MARKS = slow
test test-slow: $(INSTALLED)
test-newest: BIN = $(NEWEST)/bin
test-newest: $(NEWEST)/.installed
test test-slow test-newest:
	$(BIN)/python -m compileall -q icer icer_core app worker harness
	OMP_NUM_THREADS=1 $(BIN)/pytest -m '$(MARKS)' --numprocesses $(PROCESSES) --dist loadgroup --no-loadscope-reorder

# The first run makes a base image, which stays in build/images.
test-image: $(INSTALLED)
	$(BIN)/pytest --timeout 3600 tests/deployment/test_image.py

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

# torch comes from conda-forge, since PyPI's is a CUDA build of several GB. The tests compare with
# lifelines, which asks for pandas 2: the second install overrules that, and pip says so.
# Delete the folder to get the releases that have come out since.
$(NEWEST)/.installed: pyproject.toml constraints.txt
	rm -rf $(NEWEST)
	micromamba create --quiet --yes --prefix ./$(NEWEST) --override-channels --channel conda-forge \
		'python>=3.12' pip 'pytorch=$(TORCH)=cpu_generic*'
	$(NEWEST)/bin/pip install -c constraints.txt -e '.[dev]'
	$(NEWEST)/bin/pip install -c constraints.txt --upgrade --upgrade-strategy eager \
		-e '.[anndata]' 'pandas>=3'
	touch $@
