# Packages, and the builds for other systems. Each platform of scripts/toolchain.sh is built in build/PLATFORM.
PLATFORMS := linux-64 linux-aarch64 win-64
.PHONY: dist wheel deb check-install test-windows check-windows $(PLATFORMS:%=configure-%) $(PLATFORMS:%=dist-%)

dist: $(PLATFORMS:%=dist-%) ## Build all packages into build/dist, and try each outside the checkout; needs micromamba
	$(PYTHON) -B scripts/package.py source
	JOBS=$(JOBS) REFERENCE=build/linux-64/bin/pixlane scripts/check_install.sh $(PLATFORMS) archive

wheel: dist-linux-64 ## Build only the wheel and the .deb for x86-64 Linux into build/dist; needs micromamba

deb: program ## Build a Debian package that uses this system's libraries into build/release
	@$(SETUP) package
	$(COMPILE) --target package

check-install: deb ## Try a source install, the installed C++ package, that .deb and add_subdirectory
	JOBS=$(JOBS) scripts/check_install.sh source cmake subdirectory

$(PLATFORMS:%=configure-%): configure-%:
	@scripts/toolchain.sh $*
	@cmake --preset release -B build/$* --toolchain $(CURDIR)/cmake/cross/toolchain.cmake --log-level=WARNING \
	  -DPIXLANE_PLATFORM=$* -DPIXLANE_BUILD_PYTHON=ON -DPIXLANE_BUILD_BENCH=OFF -DPIXLANE_BUILD_EXAMPLES=OFF \
	  -DPIXLANE_WITH_GSTREAMER=OFF $(CMAKE_FLAGS) >/dev/null

$(PLATFORMS:%=dist-%): dist-%: configure-%
	cmake --build build/$* --parallel $(JOBS) --target pixlane_program pixlane_shared pixlane_package
	$(WITH_VENV) $(PYTHON) -B scripts/package.py $*

test-windows: configure-win-64 ## Run the tests on the Windows build under Wine; needs micromamba
	@scripts/toolchain.sh win-64 test
	cmake --build build/win-64 --parallel $(JOBS)
	WINEPATH=$(CURDIR)/build/toolchains/win-64/site/nvidia/cuda_nvrtc/bin \
	  ctest --test-dir build/win-64 --parallel $(JOBS) --output-on-failure

check-windows: configure-win-64 ## Check that all but the CPU kernels compiles for Windows, and test src/os under Wine
	cmake --build build/win-64 --parallel $(JOBS) --target pixlane_os_tests pixlane_kernel_files
	ctest --test-dir build/win-64 --output-on-failure --tests-regex '^os$$'
	$(PYTHON) scripts/check_syntax.py build/win-64 pixlane pixlane_io pixlane_cli pixlane_python
