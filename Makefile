PYTHON ?= python3
UV ?= uv
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps
PROTO := connected_services/proto/contracts.proto workflows/proto/proofs.proto
FRAMEWORKS := openai-agents 'pydantic-ai-slim[mcp,openai]'
TYPESCRIPT := tests/host_sign_in/typescript
PROTOC := $(BIN)/python -m grpc_tools.protoc -I.
COMPILE := $(UV) pip compile --quiet --universal --python-version 3.11 \
	--custom-compile-command "make requirements" pyproject.toml

# Installing compiles nothing, to be quick, so Python must be allowed to cache what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-fast contract lint bench-peer proto docs codemirror requirements

run: .venv/.installed
	@exec $(BIN)/aevatar serve --sandbox $(ARGS)

test: .venv/.installed-dev .examples/.installed $(if $(shell command -v npm),$(TYPESCRIPT)/node_modules/.installed)
	$(BIN)/pytest --numprocesses 5 --dist loadgroup --no-loadscope-reorder $(ARGS)

test-fast: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m fast $(ARGS)

# The account is that of the access token in CONTRACT_TOKEN.
contract: .venv/.installed-dev
	$(BIN)/pytest tests/contract --tb=short "--nyxid=$(NYXID_URL)" "--listen=$(LISTEN)" $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run
	fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT \
		&& $(PROTOC) --python_out="$$fresh" --pyi_out="$$fresh" $(PROTO) \
		$(foreach file,$(PROTO:.proto=_pb2.py) $(PROTO:.proto=_pb2.pyi),&& diff "$$fresh"/$(file) $(file))

bench-peer: .venv/.installed-bench .peers/contextforge/.installed .peers/fastmcp/.installed
	@$(BIN)/python -m benchmarks.peer $(ARGS)

proto: .venv/.installed-dev
	$(PROTOC) --python_out=. --pyi_out=. $(PROTO)

docs: .venv/.installed
	$(BIN)/python -m docs.generate

# Studio's editor. The bundle is committed, so only a change in vendor/codemirror needs this.
codemirror:
	cd vendor/codemirror && npm ci --no-audit --no-fund --loglevel error && node build.js

# Keeps the pins that still fit pyproject.toml. ARGS=--upgrade moves them all.
requirements:
	$(COMPILE) --output-file requirements.txt $(ARGS)
	$(COMPILE) --extra dev --constraint requirements.txt --output-file requirements-dev.txt $(ARGS)
	echo matplotlib | $(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" - --constraint requirements-dev.txt \
		--output-file benchmarks/requirements.txt $(ARGS)
	printf '%s\n' $(FRAMEWORKS) | $(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" - --output-file examples/requirements.txt $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --requirement requirements.txt --editable .
	@touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(INSTALL) --requirement requirements-dev.txt
	@touch $@

.venv/.installed-bench: benchmarks/requirements.txt .venv/.installed-dev
	$(INSTALL) --requirement benchmarks/requirements.txt
	@touch $@

# The examples' agent frameworks, apart from the product's requirements.
.examples/.installed: examples/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps --requirement $<
	@touch $@

# The official TypeScript MCP client. Without npm, its tests are skipped.
$(TYPESCRIPT)/node_modules/.installed: $(TYPESCRIPT)/package-lock.json
	cd $(TYPESCRIPT) && npm ci --no-audit --no-fund --loglevel error
	@touch $@

.peers/contextforge/.installed: PEER := 'mcp-contextforge-gateway[postgres]==1.0.7'
.peers/fastmcp/.installed: PEER := fastmcp==4.2.10 httptools uvloop
.peers/%/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(PEER)
	@touch $@
