# Each target first creates .venv and installs the pinned packages, if that has not been done.

# The Python of .python-version where it is installed. It is the newest that ale-py is built for.
PYTHON ?= $(shell python$$(cat .python-version) -c 'import sys; print(sys.executable)' 2>/dev/null || echo python3)
PRESET ?=
OBS ?= state
ARGS ?=

VENV := .venv
PEERS := .venv-peers
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

# The build of JAX for this machine. Override it with, for example, JAX='jax[cuda13]'.
HAS_NVIDIA := $(shell nvidia-smi --list-gpus 2>/dev/null | grep '^GPU')
HAS_TPU := $(shell grep -lsxE '0x00(27|5e|62|63|6f|76)' /dev/null \
	$$(grep -lsx 0x1ae0 /dev/null /sys/bus/pci/devices/*/vendor | sed 's/vendor$$/device/'))
JAX ?= $(if $(HAS_NVIDIA),jax[cuda12],$(if $(HAS_TPU),jax[tpu],jax))

.PHONY: train-ppo train-dqn train-world-model train-dream pong-study reproduce accelerator
.PHONY: test test-slow test-docs test-wheel stress lint bench constraints

train-ppo: $(VENV)/installed
	$(BIN)/arcade-jax train $(or $(PRESET),pacman-ppo) $(ARGS)

train-dqn: $(VENV)/installed
	$(BIN)/arcade-jax train $(or $(PRESET),snake-dqn) $(ARGS)

train-world-model: $(VENV)/installed
	$(BIN)/arcade-jax train $(or $(PRESET),pacman-dream) --until model $(ARGS)

train-dream: $(VENV)/installed
	$(BIN)/arcade-jax train $(or $(PRESET),pacman-dream) $(ARGS)

pong-study: $(VENV)/installed
	$(BIN)/python train/pong_study.py --obs $(OBS) $(ARGS)

reproduce: $(VENV)/installed-dev
	$(BIN)/python train/reproduce.py $(ARGS)

accelerator: $(VENV)/installed
	$(BIN)/python train/reproduce.py --accelerator $(ARGS)

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# The few tests that would take `make test` past 10 minutes.
test-slow: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow $(ARGS)

# The manual's code and commands.
test-docs: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 -m docs $(ARGS)

# The notebooks and the command, installed beside Colab's versions and beside the newest JAX.
test-wheel: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m wheel $(ARGS)

stress: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 -m stress $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev $(PEERS)/installed
	$(BIN)/arcade-jax bench --peers $(PEERS)/bin/python --out runs/bench $(ARGS)

# Pins the newest versions that pyproject.toml allows, for every supported Python.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.12 --all-extras --upgrade \
		--no-annotate --no-header pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 12) or sys.exit("Python 3.12+ is needed: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable . '$(JAX)'
	@$(BIN)/python -m compileall -q src
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@

# The peers get the same JAX as this package, and their other needs stay out of its way.
$(PEERS)/installed: peers.txt $(VENV)/installed
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement peers.txt \
		"$(JAX)==$$($(BIN)/python -c 'import jax; print(jax.__version__)')"
	$(PEERS)/bin/python -m pip install --quiet --no-deps --editable .
	@touch $@
