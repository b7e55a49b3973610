PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/pytest -n 2 --dist worksteal

.PHONY: lab install test test-slow lint docs examples reference pictures bench stats record-stats mali

# With no device, the notebooks still show recorded sweeps, so a failed setup does not stop this.
lab: $(VENV)/.lab ## Install, and open JupyterLab on the first notebook
	-$(BIN)/mali-gemm-lab setup
	$(BIN)/mali-gemm-lab open $(LAB_OPTIONS)

install: $(VENV)/.lab ## Make an environment, and install the lab in it

test: $(VENV)/.test ## Run the tests, in under ten minutes on two cores
	$(BIN)/mali-gemm-lab setup
	$(PYTEST) -m 'not slow' $(PYTEST_OPTIONS)

test-slow: $(VENV)/.test ## Run the rest: emulators, simulators, clusters and most browser tests
	$(BIN)/mali-gemm-lab setup
	$(PYTEST) -m slow $(PYTEST_OPTIONS)

lint: $(VENV)/.lint ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs ## Build the manual in site/, and fail on a broken link
	$(BIN)/mkdocs build --strict

examples: $(VENV)/.lab ## Run the commands and code that the manual shows
	$(BIN)/mali-gemm-lab setup
	$(BIN)/python docs/scripts/run_examples.py

reference: $(VENV)/.lab ## Renew the manual's reference, after a docstring or help text has changed
	$(BIN)/python docs/scripts/write_reference.py

pictures: $(VENV)/.test ## Redraw the manual's pictures. The screenshots need Chromium
	$(BIN)/python docs/scripts/draw_ideas.py
	$(BIN)/python docs/scripts/draw_families.py
	$(BIN)/python docs/scripts/draw_heatmaps.py
	$(BIN)/python docs/scripts/take_screenshots.py

bench: $(VENV)/.bench ## Compare the kernels with this device's libraries
	$(BIN)/python benchmarks/gemm.py
	$(BIN)/python benchmarks/gemm.py benchmarks/data/q4_decode.csv --dtype q4

stats: $(VENV)/.test ## Put every family and ACL's choices to Mesa's Mali compiler
	$(BIN)/mali-gemm-lab stats --install
	MALI_GEMM_LAB_REAL_COMPILER=1 $(BIN)/pytest tests/compiler/test_real_compiler.py
	$(BIN)/python benchmarks/mali_compiler.py

record-stats: $(VENV)/.lab ## Renew data/compiler, after a kernel's code has changed
	$(BIN)/mali-gemm-lab stats --install
	$(BIN)/python benchmarks/record_compiler.py

export DEVICE
mali: $(VENV)/.remote ## Check every family on a Mali, and make a recording. DEVICE=adb:// is a phone
	$(BIN)/python benchmarks/on_a_mali.py --device="$$DEVICE" $(MALI_OPTIONS)

# Where Python lacks ensurepip, venv fails after it has made bin/python.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.lab: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[$*]'
	touch $@
