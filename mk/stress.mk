.PHONY: fuzz

fuzz: ## Fuzz each parser for ten minutes; FUZZ="--seconds 60 bmp" picks the time and the parsers
	@$(SETUP) build test sanitize
	@cmake --preset fuzz --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	cmake --build build/fuzz --parallel $(JOBS) --target pixlane_fuzz
	$(PYTHON) tests/fuzz/run.py build/fuzz $(FUZZ)
