.PHONY: fuzz stress

fuzz: ## Fuzz each parser for ten minutes; FUZZ="--seconds 60 bmp" picks the time and the parsers
	@$(SETUP) build test sanitize
	@cmake --preset fuzz --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	cmake --build build/fuzz --parallel $(JOBS) --target pixlane_fuzz
	$(PYTHON) tests/fuzz/run.py build/fuzz $(FUZZ)

stress: everything ## Run the soak, the huge images and 10,000 random pipelines; needs 14 GB of memory
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B -m pytest -q -s tests/stress
	RC_PARAMS="seed=7 max_success=10000" $(BUILD)/bin/pixlane_tests --gtest_filter='RandomPipeline.Gives*'
