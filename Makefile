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
	@"$(BIN)/python" -m tabtrial.project.dvc.locks
	"$(BIN)/dvc" repro

experiments: $(VIEWER)
	@"$(TOOLS)dvc" exp show --only-changed --drop 'Created|.*/[^:]*$$|.*test_.*' --keep 'champion.validation'

ui: $(VIEWER)
	@echo "Open http://127.0.0.1:$(PORT)/results"
	@MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_ENABLE_AI_GATEWAY=false "$(TOOLS)mlflow" ui \
		--app-name tabtrial --host 127.0.0.1 --port $(PORT) --workers 1 --uvicorn-opts "--log-level warning"

# A virtual environment holds its own path, so it is made again when the project has moved.
WANTED = { echo "$(CURDIR)"; cat requirements.txt requirements.lock $(wildcard pyproject.toml); }
IS_SUPPORTED = -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' 2>/dev/null

# Each of these prints a Python 3.14, or fails. Without uv, any other Python can install it. That
# is done in another folder, because here .python-version hides the others from pyenv.
ON_PATH = for python in $(if $(PYTHON),"$(PYTHON)",python3.14 python3 python); do \
		"$$python" $(IS_SUPPORTED) && echo "$$python" && exit; \
	done; exit 1
FROM_UV = cd "$$(mktemp -d)" && trap 'rm -rf "$$PWD"' EXIT && PATH="$$PATH:$$PWD/bin" && \
	{ command -v uv || { python3 -m venv . && bin/pip install -c "$(CURDIR)/requirements.lock" uv; }; } >&2 && \
	{ uv python find --system 3.14 || { uv python install --no-bin 3.14 && uv python find --system 3.14; }; }

setup:
	@$(WANTED) | cmp -s - .venv/installed && exit; \
	python=$$($(ON_PATH)) $(if $(PYTHON),,|| python=$$(exec 2>/dev/null; $(FROM_UV))) || { \
		echo "This needs Python 3.14. Install it, as with \`uv python install 3.14\`, or name one: make PYTHON=/path/to/python3.14" >&2; \
		exit 1; }; \
	echo "Setting up .venv ..." && \
	"$$python" -m venv --clear .venv && \
	"$(BIN)/python" -m pip install -q --disable-pip-version-check -c requirements.lock uv && \
	"$(BIN)/uv" pip install -q -p .venv --compile-bytecode -r requirements.txt && \
	$(WANTED) > .venv/installed || { \
		echo "Could not set up .venv. Install this, and run dvc repro: $$(grep '^[^#]' requirements.txt | grep -v '^--constraint' | xargs)" >&2; \
		exit 1; }

# Targets of your own go in a file named *.mk, which `tabtrial upgrade` leaves alone.
-include $(wildcard *.mk)
