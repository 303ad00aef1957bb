PYTHON ?= python3
BIN := .venv/bin

.PHONY: run lessons check test lint bench bench-short notebooks servers

run: .venv/runtime
	$(BIN)/python app.py $(ARGS)

lessons: .venv/runtime
	$(BIN)/python -m pip install -q -r requirements.txt -e '.[lessons]'
	$(BIN)/python -m jupyterlab notebooks $(ARGS)

check: lint
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup -m 'not slow and not heavy' $(ARGS)

# Two processes of one thread each: torch processes that share cores slow each other tenfold.
test: .venv/development
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup -m 'not slow' $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/deno lint
	$(BIN)/deno fmt --check

# The headline figures, in under ten minutes once the models have been downloaded.
bench-short: .venv/development
	$(BIN)/python -m benchmarks.loading
	$(BIN)/python -m benchmarks.peers six_fields optional_fields loose_regex many_prompts gguf
	$(BIN)/python -m benchmarks.limits

bench: bench-short
	$(BIN)/python -m benchmarks.peers first_mask fifty_states rubric_table multiple_choice
	MODEL=HuggingFaceTB/SmolLM2-360M-Instruct $(BIN)/python -m benchmarks.peers six_fields loose_regex fifty_states many_prompts gguf
	$(BIN)/python -m benchmarks.experiments
	$(BIN)/python -m benchmarks.sampling
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.grammars
	$(BIN)/python -m benchmarks.tools
	$(BIN)/python -m benchmarks.logs
	$(BIN)/python -m benchmarks.forwarding
	$(BIN)/python -m benchmarks.page
	$(BIN)/python -m benchmarks.load

# Installs llama-server and Ollama from conda-forge. The tests start them on 127.0.0.1, and skip them if they are absent.
servers: .venv/development .servers
	$(BIN)/python -m pytest tests/debug/test_real_servers.py tests/server/v1/test_upstream_real_servers.py $(ARGS)

# Each needs an environment of its own: side by side, Ollama loads llama.cpp's ggml and crashes.
.servers: .servers/llama.cpp .servers/ollama
.servers/%:
	micromamba create --yes --prefix $(CURDIR)/$@ --override-channels -c conda-forge '$*=*=cpu*'

# Runs every lesson. With ARGS=--save their outputs are written back.
notebooks: .venv/development
	$(BIN)/python scripts/run_notebooks.py $(ARGS)

.venv/runtime: requirements.txt requirements-xgrammar.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt -e .
	-$(BIN)/python -m pip install --no-deps -r requirements-xgrammar.txt
	touch $@

# JupyterLab brings rfc3987-syntax, which a plain install lacks. With it, each of the tests' processes starts a second later.
.venv/development: .venv/runtime
	$(BIN)/python -m pip install -r requirements.txt -e '.[dev]'
	$(BIN)/python -m pip uninstall -y rfc3987-syntax
	touch $@
