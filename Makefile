# Every target sets up what it needs in $(VENV). Choose the interpreter with PYTHON=python3.12.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := .venv-lowest/bin/rankdepth
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --compile -c constraints.txt

.PHONY: demo test test-slow lint examples docs lowest calibrate bench pins

demo: $(VENV)/.installed
	$(BIN)/rankdepth depth examples/simulated_fade.csv --out out/demo
	@echo "These lists are simulated, with a true depth of 166. See out/demo/report.html."

# Two workers fill two cores, so further threads in linear algebra or XLA would only spin. Compiling
# takes longer than sampling here, so Numba optimises lightly, into a cache that no benchmark reads.
test test-slow examples: export OPENBLAS_NUM_THREADS = 1
test test-slow: export PJRT_NPROC = 1
test test-slow examples: export NUMBA_OPT = 1
test test-slow examples: export RANKDEPTH_CACHE = $(abspath $(VENV))/cache/rankdepth
test test-slow examples: export PYTENSOR_FLAGS = base_compiledir=$(abspath $(VENV))/cache/pytensor
test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not (slow or examples or calibration)" $(TESTS)

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "slow and not calibration" $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

examples: $(VENV)/.installed-dev
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest -q -n 2 -m examples tests/test_examples.py

docs: $(VENV)/.installed-docs
	$(BIN)/sphinx-build -q -W --keep-going -E -c docs -d out/doctrees . out/site
	@echo "Open out/site/docs/index.html."

# Every command, with each dependency at the lowest version that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\([^,"]*\).*/\1==\2/p' pyproject.toml > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --compile -r .venv-lowest/lowest.txt .
	$(LOWEST) depth examples/simulated_fade.csv --out out/lowest/depth
	$(LOWEST) replicate examples/simulated_fade.csv --out out/lowest/replicate
	$(LOWEST) rate examples/simulated_votes.csv --fit nuts --out out/lowest/votes
	$(LOWEST) rate examples/simulated_ballots.csv --fit laplace --out out/lowest/ballots
	$(LOWEST) leaderboard examples/simulated_scores.csv --where optimiser=Adam --out out/lowest/board
	$(LOWEST) sensitivity examples/simulated_scores.csv --condition optimiser --out out/lowest/change
	$(LOWEST) study examples/study.toml --replicates 2 --out out/lowest/study
	$(LOWEST) show out/lowest/depth/bayes.nc
	$(LOWEST) data

calibrate: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/calibrate.py $(PARTS)

# arena-rank pins an older JAX and NumPy, and runs on these too.
bench: $(VENV)/.installed-bench
	$(INSTALL) --no-deps arena-rank==0.1.1
	$(BIN)/python -m compileall -q src
	$(BIN)/python benchmarks/speed.py $(PARTS)

pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --no-emit-package rankdepth --quiet -o constraints.txt

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	$(BIN)/python -m compileall -q src
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(INSTALL) -e ".[$*]"
	touch $@
