# Each target installs what it needs and then drives the CMake preset "release". `make help` lists them.

BUILD := build/release
PYTHON := $(CURDIR)/build/venv/bin/python
WITH_VENV := PATH="$(dir $(PYTHON)):$$PATH"
SETUP := scripts/setup.sh
CONFIGURE := cmake --preset release --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
WITHOUT_TESTS := -DPIXLANE_BUILD_TESTS=OFF -DPIXLANE_BUILD_PYTHON=OFF
WITH_TESTS := -DPIXLANE_BUILD_TESTS=ON -DPIXLANE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON)
# Not --parallel by itself: Ninja's default starts more compilers than there are cores.
JOBS ?= $(shell nproc)
COMPILE := cmake --build --preset release --parallel $(JOBS)
# ccache is used where it is installed. These let it keep files with precompiled headers, and preprocess none.
export CCACHE_SLOPPINESS ?= pch_defines,time_macros
export CCACHE_DEPEND ?= 1
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
CPP_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh')

.PHONY: program gstreamer demo test everything lint format docs record-api help clean
.NOTPARALLEL:

program: ## Build build/release/bin/pixlane
	@$(SETUP) build
	@$(CONFIGURE) $(WITHOUT_TESTS)
	$(COMPILE) --target pixlane_program

gstreamer: ## Build the GStreamer element into build/release/gstreamer
	@$(SETUP) build gstreamer
	@$(CONFIGURE) $(WITHOUT_TESTS)
	$(COMPILE) --target pixlane_gstreamer

# It compiles the CPU kernels for this host's instruction set alone. The other targets add the rest.
demo: ## Build the program, and run the five jobs on a drawn scene or on IMAGE=photo.jpg
	@$(SETUP) build
	@$(CONFIGURE) $(WITHOUT_TESTS) -DPIXLANE_SIMD_TARGETS=native
	$(COMPILE) --target pixlane_program pixlane_example_demo
	@$(BUILD)/bin/examples/demo build/demo $(if $(IMAGE),"$(IMAGE)")

everything:
	@$(SETUP) build gstreamer test
	@$(CONFIGURE) $(WITH_TESTS)
	$(COMPILE)

test: everything ## Run all tests; those that need a GPU are skipped without one
	ctest --preset release --parallel $(JOBS)

lint: everything ## Check the C++ with clang-format and clang-tidy, and the Python with ruff and mypy
	@$(SETUP) lint
	@clang-format-14 --dry-run --Werror $(CPP_FILES)
	$(PYTHON) -m ruff format --check --quiet
	$(PYTHON) -m ruff check --quiet
	$(PYTHON) -m mypy $(BUILD)/python/pixlane examples/python
	$(PYTHON) scripts/tidy.py $(BUILD)

format: ## Format all C++ and Python
	@$(SETUP) lint
	@clang-format-14 -i $(CPP_FILES)
	$(PYTHON) -m ruff format --quiet

docs: program ## Renew docs/operators.md
	$(BUILD)/bin/pixlane ops --markdown >docs/operators.md

record-api: everything ## Add what is new to the record of the public API
	PYTHONPATH=$(BUILD)/python:tests/support $(PYTHON) -B tests/api/record.py

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16

clean: ## Remove all that the targets have made
	rm -rf build

-include mk/*.mk
