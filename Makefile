# Every target installs what it needs: uv into .tools, the Python of .python-version and its packages into .venv, and
# npm's into node_modules.

BIN := .venv/bin
UV := $(or $(shell command -v uv),.tools/bin/uv)
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraints constraints.txt --editable
NODE_MODULES := node_modules/.package-lock.json
# Workers cannot share the one schema in DBML_TEST_URL.
WORKERS ?= $(if $(DBML_TEST_URL),0,2)

# Nothing is compiled while it is installed, so Python must be free to keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install develop test pytest lint format docs versions fresh-install oracle airflow dbt superset vendor benchmark

demo: .venv/.core-installed
	$(BIN)/dbml demo

install: | $(UV)
	$(UV) tool install --reinstall-package dbml-forecast --python $(file < .python-version) '.[postgres,web]'

develop: .venv/.dev-installed $(NODE_MODULES)

test: lint pytest

pytest: develop
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) $(ARGS)

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	node_modules/.bin/eslint .

format: .venv/.dev-installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: .venv/.dev-installed
	$(BIN)/python -m tests.docs.reference

# Moves the tested versions to the latest that pyproject.toml allows.
versions: | $(UV)
	$(UV) pip compile --quiet --upgrade --all-extras --no-annotate --python-version $(file < .python-version) \
		--custom-compile-command 'make versions' --output-file constraints.txt pyproject.toml

# Installs the wheel and a git URL with nothing pinned, outside the checkout, and uses each as a newcomer would.
fresh-install: .venv/.dev-installed
	$(BIN)/python -m tests.prove_install $(abspath $(UV))

oracle: develop
	$(BIN)/pytest --quiet tests/oracle/test_statements.py

# Runs DAGs on a real Airflow, on loopback, and tests the preset on every state that it went through.
AIRFLOW ?= 3.4.1
airflow: .venv/.dev-installed .venv/airflow-$(AIRFLOW)/bin/airflow
	$(BIN)/python -m tests.airflow.record .venv/airflow-$(AIRFLOW)/bin/airflow
	DBML_TEST_EVERY_STATE=1 $(BIN)/pytest --quiet tests/airflow -k "$(basename $(AIRFLOW))"
	DBML_TEST_AIRFLOW=.venv/airflow-$(AIRFLOW)/bin/airflow $(BIN)/pytest --quiet tests/airflow/test_retraining_dag.py

# Airflow 2 and Superset do not run on dbml's own Python.
.venv/airflow-%/bin/airflow: | .venv/.created
	$(UV) venv --quiet --clear $(if $(filter 2.%,$*),--python 3.12) .venv/airflow-$*
	$(UV) pip install --quiet --python .venv/airflow-$* 'apache-airflow[postgres]==$*'

# Runs real dbt on DuckDB: it records the artefacts that the preset's tests read, and sends a run to the receiver.
DBT ?= 1.11
dbt: .venv/.dev-installed .venv/dbt-$(DBT)/bin/dbt
	$(BIN)/python -m tests.dbt.record .venv/dbt-$(DBT)/bin/dbt
	DBML_TEST_DBT=$(abspath .venv/dbt-$(DBT)/bin) $(BIN)/pytest --quiet tests/dbt tests/sources/presets/test_dbt.py

# dbt 1.11 does not start on Python 3.14.
.venv/dbt-%/bin/dbt: | .venv/.created
	$(UV) venv --quiet --clear --python 3.11 .venv/dbt-$*
	$(UV) pip install --quiet --python .venv/dbt-$* 'dbt-core==$*.*' dbt-duckdb openlineage-dbt

# Imports the dashboard into a clean Superset, on loopback, and opens every chart in Chromium.
SUPERSET ?= .venv/superset/bin/superset
superset: .venv/.dev-installed $(SUPERSET)
	$(BIN)/python -m tests.bi.prove_superset $(SUPERSET) build/superset

.venv/superset/bin/superset: tests/bi/superset-requirements.txt | .venv/.created
	$(UV) venv --quiet --clear --python 3.11 .venv/superset
	$(UV) pip install --quiet --python .venv/superset --requirements $<
	@touch $@

# Fetches the page's third-party scripts again, at the versions that the table in their README names.
vendor:
	cd dbml/web/static/vendor && grep '^| `' README.md | tr -d '|`' | while read -r package version file _; do \
		archive=$$(npm pack --silent "$$package@$$version") && name=$${package##*/} && \
		tar -xzOf "$$archive" "package/$$file" > "$$name.js" && \
		tar -xzOf "$$archive" package/LICENSE > "$$name.LICENSE" && rm "$$archive" || exit 1; \
	done

benchmark: .venv/.dev-installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv

.venv/.created: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	@touch $@

.venv/.core-installed: pyproject.toml constraints.txt .venv/.created
	$(INSTALL) .
	@touch $@

.venv/.dev-installed: pyproject.toml constraints.txt .venv/.created
	$(INSTALL) '.[dev,postgres,deep,web,dask]'
	@touch $@ .venv/.core-installed

$(NODE_MODULES): package-lock.json
	@command -v npm >/dev/null || { echo "The lint and the Oracle check need Node.js 26, with npm."; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund
