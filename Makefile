# Needs only Python, git and make. uv goes into .tools/, and the project into .venv/.
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
BIN := .venv/bin
# Only the standard library differs by platform, and leaving the others out saves minutes.
OTHER_PLATFORM := $(BIN)/mypy --no-site-packages --no-warn-unused-ignores --cache-dir /dev/null --platform

.PHONY: example test lint setup

example: setup
	$(BIN)/ragenta run examples/questions.jsonl --corpus examples/docs --out runs/example --overwrite --device cpu
	@$(BIN)/python examples/show_answers.py runs/example

test: setup
	PATH="$(abspath $(dir $(UV))):$$PATH" $(BIN)/pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(OTHER_PLATFORM) win32
	$(OTHER_PLATFORM) darwin
	$(BIN)/lint-imports

setup: $(UV)
	$(UV) sync --frozen --inexact --quiet

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
