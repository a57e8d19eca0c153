# For work on tabtrial itself. The Makefile reads this file, and a project gets only the Makefile.
.PHONY: test test-slow lint lock peers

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
	"$(BIN)/uv" pip compile -q pyproject.toml --extra dev --universal --upgrade \
		--no-header --no-annotate -o requirements.lock

# The benchmarks' peers get an environment of their own: TensorFlow starts slower beside JAX.
peers: setup
	"$(BIN)/uv" venv -q --clear -p "$(BIN)/python" benchmarks/.venv
	"$(BIN)/uv" pip install -q -p benchmarks/.venv --compile-bytecode \
		-r requirements.lock -r benchmarks/peers.txt -e .
