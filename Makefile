PYTHON ?= python3
# Options for every `binrrr simulate`, as in: make table2 ARGS="--replicates 20 --jobs 4"
ARGS ?=

BIN := .venv/bin
BINRRR := $(BIN)/binrrr
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
RUNS := results/runs
SMOKE := $(RUNS)/test-smoke
TABLES := table2 table3 table4 table5
PAPER := $(TABLES) spider spider-missing
CORRECTED := --set protocol=corrected --set methods=LMC-logit,LMC-H,MALA-logit,MALA-H,mRRR,auto \
	--set replicates=50

.NOTPARALLEL:
.PHONY: help install smoke $(PAPER) completion rates reproduce corrected freeze test check-install bench \
	published-results completion-results corrected-results

help:
	@awk -F ':.*## ' '/^[^\t]*:.*## / { printf "make %-15s%s\n", $$1, $$2 }' Makefile

install: .venv/base.done ## create .venv with binrrr in it

.venv/base.done: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	$(BIN)/python -m compileall -q binrrr_cli
	touch $@

.venv/dev.done .venv/bench.done: .venv/%.done: .venv/base.done
	$(PIP) --editable ".[$*]"
	touch $@

# Without its dependencies: OSQP, which no benchmark uses, has no build for Python 3.15.
.venv/cvxpy.done: .venv/bench.done
	$(PIP) --no-deps cvxpy
	touch $@

smoke: install ## a corner of Table 2, in seconds
table2: ## the paper's Table 2; likewise table3, table4 and table5
spider: spider-missing ## the paper's Figures 1 and 2
completion: ## the matrix completion study
smoke $(PAPER) completion: install
	$(BINRRR) simulate $@ --recompute $(ARGS)

rates: install ## the excess risk beside the theorems' rates, into results/rates
	$(BINRRR) simulate rates --recompute $(ARGS)
	$(call publish,rates,$(RUNS)/rates)

reproduce: $(PAPER) completion published-results completion-results ## all of these, and refresh results/

corrected: install ## the paper's grid with the corrected sampler, and auto beside it
	for name in $(PAPER); do \
		$(BINRRR) simulate $$name $(CORRECTED) --recompute --out $(RUNS)/corrected/$$name $(ARGS) || exit; \
	done
	$(MAKE) --no-print-directory corrected-results

# $(call publish,FOLDER,RUNS,OPTIONS): the runs' tables, summary, figures and manifests
define publish
	mkdir -p results/$(1)/manifests
	rm -f results/$(1)/figures/*
	$(BINRRR) report $(2) $(3) --out results/$(1)/summary.csv
	$(BINRRR) report $(2) $(3) --out results/$(1)/tables.md --figures results/$(1)/figures
	for run in $(2); do cp $$run/manifest.json results/$(1)/manifests/$${run##*/}.json || exit; done
endef

published-results: install
	$(call publish,published,$(PAPER:%=$(RUNS)/%),--compare-paper)
	$(BINRRR) report $(TABLES:%=$(RUNS)/%) --metric error_new_rows --out results/published/new-rows.md

completion-results: install
	$(call publish,completion,$(RUNS)/completion)

corrected-results: install
	$(call publish,corrected,$(PAPER:%=$(RUNS)/corrected/%))

freeze: install ## record the rows of the methods whose revision is not yet released
	$(BIN)/python tests/studies/freeze.py $(ARGS)

test: .venv/dev.done ## lint, types, tests, a smoke run and the wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(SMOKE)
	@# Each of these keeps only one core busy.
	.ci/check-install wheel & wheel=$$!; \
		$(BIN)/mypy && $(BINRRR) simulate smoke --jobs 1 --out $(SMOKE); \
		status=$$?; wait $$wheel && exit $$status
	rm -r $(SMOKE)
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

check-install: .venv/dev.done ## fresh installs: from git, and at the lowest versions allowed
	.ci/check-install git
	.ci/check-install lowest

bench: .venv/cvxpy.done ## every benchmark; DATA=folder adds those on real data
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)")
