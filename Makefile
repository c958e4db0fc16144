PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint docs lock matrix fuzz

demo: $(READY)  ## Take the sample reports through the whole pipeline
	$(BIN)/rocm-triage demo

test: $(READY)  ## Tests whose programs are missing are skipped, and listed
	$(BIN)/pytest -q -n 2 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)  ## Rewrite the pages of docs/reference/ that come from the code
	$(BIN)/python docs/generate.py

matrix: $(READY)  ## The suite on every Triton release and on Python 3.9; downloads several GB
	$(BIN)/python tests/kernels/version_matrix.py $(ARGS)

fuzz: $(READY)  ## Coverage-guided fuzzing of everything that reads strangers' text
	$(BIN)/pip install -q atheris
	$(BIN)/python tests/fuzz.py $(ARGS)

# torch names its own CUDA packages exactly, and a CPU or ROCm build needs none, so they stay out of the lock.
lock: $(READY)
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		--extra kernels --extra kubernetes --group dev pyproject.toml | grep -vE '^(nvidia|cuda)-' > requirements.new
	mv requirements.new requirements.lock

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.lock
	$(BIN)/pip install -q --no-deps -e .
	touch $@
