PYTHON ?= python3
PORT ?= 5000
BIN := $(CURDIR)/.venv/bin

export PATH := $(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: repro experiments ui test test-slow lint lock peers setup

repro: setup
	"$(BIN)/dvc" repro

experiments: setup
	@"$(BIN)/dvc" exp show --only-changed --drop 'Created|.*/[^:]*$$|.*test_.*' --keep 'champion.validation'

ui: setup
	@echo "Open http://127.0.0.1:$(PORT)/#/experiments/1/runs?workflowType=machine_learning&viewStateShareKey=results"
	@MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_ENABLE_AI_GATEWAY=false "$(BIN)/mlflow" ui \
		--host 127.0.0.1 --port $(PORT) --workers 1 --uvicorn-opts "--log-level warning"

test: setup
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup $(ARGS)

test-slow: setup
	"$(BIN)/pytest" --numprocesses 2 -m slow $(ARGS)

lint: setup
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

lock: setup
	"$(BIN)/uv" pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock

# The benchmarks' peers get an environment of their own: TensorFlow starts slower beside JAX.
peers: setup
	"$(BIN)/uv" venv -q --clear -p "$(BIN)/python" benchmarks/.venv
	"$(BIN)/uv" pip install -q -p benchmarks/.venv --compile-bytecode \
		-r requirements.lock -r benchmarks/peers.txt -e .

# A virtual environment holds its own path, so it is made again when the project has moved.
setup:
	@{ echo "$(CURDIR)"; cat requirements.lock pyproject.toml; } | cmp -s - .venv/installed || { \
		echo "Setting up .venv ..." && \
		$(PYTHON) -m venv --clear .venv && \
		"$(BIN)/python" -m pip install -q --disable-pip-version-check -c requirements.lock uv && \
		"$(BIN)/uv" pip install -q -p .venv --compile-bytecode -r requirements.lock -e . && \
		{ echo "$(CURDIR)"; cat requirements.lock pyproject.toml; } > .venv/installed; }
