PYTHON ?= python3
PORT ?= 5000
BIN := $(CURDIR)/.venv/bin

# Looking at results needs no .venv where an environment with tabtrial is already active.
ACTIVE := $(shell command -v tabtrial >/dev/null && command -v dvc >/dev/null && command -v mlflow)
TOOLS := $(if $(ACTIVE),$(patsubst %mlflow,%,$(ACTIVE)),$(BIN)/)
VIEWER := $(if $(ACTIVE),,setup)

export PATH := $(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: repro experiments ui setup

repro: setup
	"$(BIN)/dvc" repro

experiments: $(VIEWER)
	@"$(TOOLS)dvc" exp show --only-changed --drop 'Created|.*/[^:]*$$|.*test_.*' --keep 'champion.validation'

ui: $(VIEWER)
	@echo "Open http://127.0.0.1:$(PORT)/results"
	@MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_ENABLE_AI_GATEWAY=false "$(TOOLS)mlflow" ui \
		--app-name tabtrial --host 127.0.0.1 --port $(PORT) --workers 1 --uvicorn-opts "--log-level warning"

# A virtual environment holds its own path, so it is made again when the project has moved.
WANTED = { echo "$(CURDIR)"; cat requirements.txt requirements.lock $(wildcard pyproject.toml); }
SUPPORTED = import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))

setup:
	@$(WANTED) | cmp -s - .venv/installed && exit; \
	"$(PYTHON)" -c '$(SUPPORTED)' 2>/dev/null || { \
		echo "This needs Python 3.11, 3.12 or 3.13. Install one, and name it: make PYTHON=python3.13" >&2; \
		exit 1; }; \
	echo "Setting up .venv ..." && \
	"$(PYTHON)" -m venv --clear .venv && \
	"$(BIN)/python" -m pip install -q --disable-pip-version-check -c requirements.lock uv && \
	"$(BIN)/uv" pip install -q -p .venv --compile-bytecode -r requirements.txt && \
	$(WANTED) > .venv/installed || { \
		echo "Could not set up .venv. Install this, and run dvc repro: $$(grep '^[^#]' requirements.txt | grep -v '^--constraint' | xargs)" >&2; \
		exit 1; }

# Targets of your own go in a file named *.mk, which `tabtrial upgrade` leaves alone.
-include $(wildcard *.mk)
