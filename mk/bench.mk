.PHONY: bench bench-jobs bench-formulas bench-workflows bench-latency bench-python bench-operators bench-files
.PHONY: bench-resident bench-own-kernel bench-loader bench-sweep bench-neighbours bench-docs

bench: bench-jobs ## bench-jobs, and without BENCH also bench-formulas, bench-workflows, bench-resident and bench-operators
	$(if $(BENCH),,$(MAKE) bench-formulas bench-workflows bench-resident bench-operators)

bench-jobs: program ## Time the five jobs beside OpenCV, NPP and the limits; BENCH="--quick cpu" picks options and rows
	@$(SETUP) libopencv-imgproc-dev
	@$(CONFIGURE)
	$(COMPILE) --target pixlane-bench
	$(BUILD)/bin/pixlane-bench --json build/bench.json $(BENCH)

bench-formulas: everything ## Race formulas and chains against Halide and numba; BENCH="Harris" picks rows
	@$(SETUP) bench.txt
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/formulas.py --json build/formulas.json $(BENCH)

bench-workflows: everything ## Time whole jobs beside cv2 and NumPy; BENCH="--size 3840x2160 faces" picks options and rows
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/workflows.py --json build/workflows.json $(BENCH)

bench-resident: everything ## Race chains and batches on a GPU against hand-fused kernels and torch.compile
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/resident.py --json build/resident.json $(BENCH)

bench-latency: everything ## Time each of many calls of the regions job, and print the percentiles
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/latency.py

bench-own-kernel: program ## Time a hand-written CUDA kernel by hand and as a stage; needs nvcc and a GPU
	$(COMPILE) --target pixlane_shared
	nvcc -O2 -arch=native bench/own_kernel.cu -Iinclude -L$(BUILD)/lib -lpixlane -Xlinker=-rpath,$(CURDIR)/$(BUILD)/lib \
	  -o $(BUILD)/bin/pixlane-bench-own-kernel
	$(BUILD)/bin/pixlane-bench-own-kernel

bench-python: everything ## Time the five jobs and small calls through Python, beside C++, cv2 and kornia-rs
	@$(SETUP) bench.txt
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/python_jobs.py
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/python_small.py

bench-operators: everything ## Time each operator beside cv2 and NPP; BENCH="--quick resize" picks options and rows
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/operators.py --json build/operators.json $(BENCH)

bench-sweep: everything ## List slow corners, and draw build/sweep.png; BENCH="--device cuda box" picks options and rows
	@$(SETUP) charts.txt
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/sweep.py --picture build/sweep.png $(BENCH)

bench-neighbours: everything ## Time what the thread pool costs other processes
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/neighbours.py

bench-files: everything ## Time the command from file to file, beside libvips
	@$(SETUP) libvips-tools time
	PYTHONPATH=$(BUILD)/python $(PYTHON) bench/files.py $(BUILD)/bin/pixlane

bench-loader: everything ## Time a folder of JPEGs to a tensor, beside Pillow with torchvision and cv2
	@$(SETUP) loader.txt
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/loader.py

bench-docs: demo everything ## Renew the tables and charts in the README and docs from docs/results
	@$(SETUP) charts.txt
	$(PYTHON) bench/cpu_report.py docs
	$(PYTHON) bench/gpu_report.py docs
	$(PYTHON) bench/formulas_report.py docs
	$(PYTHON) bench/workflows_report.py docs
	$(PYTHON) bench/resident_report.py docs
	$(PYTHON) bench/operators_report.py docs
	$(PYTHON) bench/readme_report.py docs build/demo
	PYTHONPATH=$(BUILD)/python $(PYTHON) -B bench/cookbook_pictures.py docs build/demo
	$(BUILD)/bin/pixlane run 'crop(200, 600, 720, 405)' build/demo/scene.png -o build/demo/houses.png
	$(BUILD)/bin/pixlane trace 'gray | gaussian(sigma=2) | sobel(x) | abs(it) > 40 | label' build/demo/houses.png \
	  -o docs/charts/trace.png
