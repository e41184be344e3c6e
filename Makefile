# Needs only Python, git and make. uv goes into .tools/, and the project into .venv/.
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
BIN := .venv/bin
PYTEST := PATH="$(abspath $(dir $(UV))):$$PATH" $(BIN)/pytest
MYPY := mypy-linux mypy-win32 mypy-darwin

.PHONY: example test lint setup $(MYPY)

example: setup
	$(BIN)/ragenta run examples/questions.jsonl --corpus examples/docs --out runs/example --overwrite --device cpu
	@$(BIN)/python examples/show_answers.py runs/example

test: setup
ifdef ARGS
	$(PYTEST) $(ARGS)
else
	$(PYTEST) -m realtime
	$(PYTEST) -m "not realtime" -n 2 --dist loadfile
endif

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(MAKE) --jobs $(MYPY)
	$(BIN)/lint-imports

$(MYPY): mypy-%:
	$(BIN)/mypy --platform $* --cache-dir .mypy_cache/$*

setup: $(UV)
	$(UV) sync --frozen --inexact --quiet

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
