find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
if(NOT PIXLANE_TARGET_PYTHON)
  set(PIXLANE_TARGET_PYTHON ${Python_EXECUTABLE})
endif()

# The package is put together in the build folder, from where the tests import it and a wheel takes it. STABLE_ABI holds
# only where Python::SABIModule has been found, as in the builds of `make dist`.
set(package ${PROJECT_BINARY_DIR}/python/pixlane)
nanobind_add_module(pixlane_python NB_STATIC STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN pixlane NOMINSIZE NOSTRIP
                    src/accumulator.cpp src/arrays.cpp src/call.cpp src/eager.cpp src/files.cpp src/gil.cpp
                    src/descriptions.cpp src/nodes.cpp src/memory.cpp src/module.cpp src/numpy.cpp src/pieces.cpp src/pipeline.cpp
                    src/define.cpp src/gpu_arrays.cpp src/plain_call.cpp src/trace.cpp src/video.cpp
                    src/labelled.cpp src/results.cpp)
target_link_libraries(pixlane_python PRIVATE pixlane_cli Python::NumPy)
if(NOT WIN32)
  target_link_options(pixlane_python PRIVATE "LINKER:--exclude-libs,ALL,-z,nodelete")
endif()
target_precompile_headers(pixlane_python PRIVATE ${PIXLANE_COMMON_HEADERS} <nanobind/nanobind.h>)
set_target_properties(pixlane_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB sources CONFIGURE_DEPENDS pixlane/*.py pixlane/*.pyi pixlane/py.typed)
add_custom_command(OUTPUT ${package}/_operators.pyi DEPENDS pixlane_python ${sources} write_stubs.py
                   COMMAND ${CMAKE_COMMAND} -E copy_if_different ${sources} ${package}
                   COMMAND ${PIXLANE_TARGET_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${package}
                   COMMENT "Assembling the Python package")
add_custom_target(pixlane_package ALL DEPENDS ${package}/_operators.pyi)

install(TARGETS pixlane_python DESTINATION pixlane COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${sources} ${package}/_operators.pyi DESTINATION pixlane COMPONENT python EXCLUDE_FROM_ALL)
