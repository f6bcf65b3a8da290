.PHONY: test-asan test-tsan test-neon test-platforms test-debian13 test-conda test-dist fuzz stress

test-asan: ## Run the library's tests under AddressSanitizer and UBSan
test-tsan: ## Run them under ThreadSanitizer
test-asan test-tsan: test-%:
	@$(SETUP) build test sanitize
	@cmake --preset $* --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	cmake --build build/$* --parallel $(JOBS) --target pixlane_tests pixlane_cpu_tests pixlane_fault_tests pixlane_os_tests
	ctest --preset $* --parallel $(JOBS)

fuzz: ## Fuzz each parser for ten minutes; FUZZ="--seconds 60 bmp" picks the time and the parsers
	@$(SETUP) build test sanitize
	@cmake --preset fuzz --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	cmake --build build/fuzz --parallel $(JOBS) --target pixlane_fuzz
	$(PYTHON) tests/fuzz/run.py build/fuzz $(FUZZ)

stress: everything ## Run the soak, the huge images and 10,000 random pipelines; needs 14 GB of memory
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B -m pytest -q -s tests/stress
	RC_PARAMS="seed=7 max_success=10000" $(BUILD)/bin/pixlane_tests --gtest_filter='RandomGraph.Gives*'

test-neon: ## Cross-build the library's tests for 64-bit Arm and run them under qemu-user, the filters' also with the dot product
	@$(SETUP) build libgtest-dev g++-aarch64-linux-gnu qemu-user
	@cmake --preset release -B build/neon --toolchain $(CURDIR)/cmake/neon/toolchain.cmake --log-level=WARNING \
	  -DPIXLANE_CORE_ONLY=ON -DPIXLANE_WITH_CUDA=OFF -DPIXLANE_BUILD_BENCH=OFF $(CMAKE_FLAGS) >/dev/null
	cmake --build build/neon --parallel $(JOBS) --target pixlane_tests
	ctest --test-dir build/neon --parallel $(JOBS) --output-on-failure --tests-regex '^library_'
	qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu build/neon/bin/pixlane_tests \
	  --gtest_filter='*gaussian*u8*:*separable*u8*' --gtest_brief=1

test-platforms: test-debian13 test-conda ## Both of the next two
test-debian13: ## Build and test in a fresh Debian 13 root
test-conda: ## Build and test with conda-forge's newest compiler and libraries
test-dist: ## Run make dist in a fresh Debian 12 root
test-debian13 test-conda test-dist: test-%:
	JOBS=$(JOBS) scripts/check_platform.sh $*
