PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: audit test lint

audit: $(VENV)/.installed
	@reaudit run

test: $(VENV)/.installed
	pytest -n 2 --dist loadgroup

# mypy does not follow the package mapping in pyproject.toml, so it reads a merged copy.
lint: $(VENV)/.installed
	ruff check .
	ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -R src/reaudit build/typed/ && cp -R flows tasks build/typed/reaudit/
	cd build/typed && mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache reaudit

$(VENV)/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint requirements.lock --editable ".[test]"
	touch $@
