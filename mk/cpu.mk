.PHONY: bench bench-docs test-neon

bench: program ## Time the five jobs beside OpenCV, NPP and the limits; BENCH="--quick cpu" picks options and rows
	@$(SETUP) libopencv-imgproc-dev
	@$(CONFIGURE)
	$(COMPILE) --target pixlane-bench
	$(BUILD)/bin/pixlane-bench --json build/bench.json $(BENCH)

bench-docs: ## Renew the tables and charts in docs from docs/results
	@$(SETUP) charts.txt
	$(PYTHON) bench/cpu_report.py docs
	$(PYTHON) bench/gpu_report.py docs
	$(PYTHON) bench/operators_report.py docs

test-neon: ## Cross-build the library's tests for 64-bit Arm and run them under qemu-user
	@$(SETUP) build libgtest-dev g++-aarch64-linux-gnu qemu-user
	@cmake --preset release -B build/neon --toolchain $(CURDIR)/cmake/neon/toolchain.cmake --log-level=WARNING \
	  -DPIXLANE_CORE_ONLY=ON -DPIXLANE_WITH_CUDA=OFF -DPIXLANE_BUILD_BENCH=OFF $(CMAKE_FLAGS) >/dev/null
	cmake --build build/neon --parallel $(JOBS) --target pixlane_tests
	ctest --test-dir build/neon --parallel $(JOBS) --output-on-failure --tests-regex '^library_'
