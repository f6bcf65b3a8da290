cmake_minimum_required(VERSION 3.22)
project(pixlane VERSION 0.1.0 DESCRIPTION "Fused image pipelines on SIMD threads and CUDA" LANGUAGES CXX)

option(PIXLANE_BUILD_CLI "Build the pixlane command" ${PROJECT_IS_TOP_LEVEL})
option(PIXLANE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PIXLANE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(PIXLANE_BUILD_BENCH "Build the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(PIXLANE_BUILD_PYTHON "Build the Python package, which needs the command and nanobind" OFF)
option(PIXLANE_WITH_CUDA "Build the CUDA back end if the CUDA headers are found" ON)
option(PIXLANE_WITH_GSTREAMER "Build the GStreamer element if its headers are found" ${PROJECT_IS_TOP_LEVEL})
option(PIXLANE_CORE_ONLY "Leave out all that needs an image library: files, the shared library, the command" OFF)
option(PIXLANE_WERROR "Treat compiler warnings as errors" OFF)
option(PIXLANE_UNITY_BUILD "Compile each folder as one file, which shortens a full build" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# What all of the project's own code is compiled with. Contraction would let the compiler fuse a multiply and an add
# on some targets only, and results must not depend on the target.
add_library(pixlane_options INTERFACE)
target_compile_features(pixlane_options INTERFACE cxx_std_20)
target_compile_options(pixlane_options INTERFACE -Wall -Wextra -ffp-contract=off -fno-math-errno
                                                 $<$<BOOL:${PIXLANE_WERROR}>:-Werror>)
if(WIN32)
  if(NOT MINGW)
    message(FATAL_ERROR "On Windows pixlane is built with MinGW's GCC. MSVC can use the DLL: see docs/windows.md")
  endif()
  # GCC spills AVX vectors with aligned moves, to a stack that it cannot align beyond 16 bytes on Windows.
  target_compile_options(pixlane_options INTERFACE -Wa,-muse-unaligned-vector-move,-mbig-obj -fno-keep-inline-dllexport)
  target_compile_definitions(pixlane_options INTERFACE WIN32_LEAN_AND_MEAN NOGDI _WIN32_WINNT=0x0A00)
endif()

# Parsing these takes longer than compiling most files, so the larger targets precompile them.
set(PIXLANE_COMMON_HEADERS <algorithm> <cmath> <fmt/format.h> <functional> <memory> <mutex> <optional> <ranges> <span>
                           <variant> <vector> <pixlane/pixlane.hpp>)

# All but the file formats. Users link pixlane::pixlane, which has both.
add_library(pixlane STATIC)
target_compile_features(pixlane PUBLIC cxx_std_20)
target_include_directories(pixlane PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(pixlane PRIVATE pixlane_options fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(pixlane PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_definitions(pixlane PRIVATE $<$<BOOL:${WIN32}>:PIXLANE_BUILDING_DLL>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  # Generic tuning clears small structs with `rep stos`, which is slow to start, and small calls clear many.
  target_compile_options(pixlane PRIVATE -mtune=znver2)
endif()
target_precompile_headers(pixlane PRIVATE ${PIXLANE_COMMON_HEADERS} src/plan/call.hpp)

# The library with its private headers, for the tests and the benchmark.
add_library(pixlane_internal INTERFACE)
target_include_directories(pixlane_internal INTERFACE src)
target_compile_definitions(pixlane_internal INTERFACE $<$<BOOL:${WIN32}>:PIXLANE_BUILDING_DLL>)
target_link_libraries(pixlane_internal INTERFACE pixlane pixlane_options fmt::fmt)

# With no toolkit the CUDA headers come from NVIDIA's wheels: pip's own build requirements, or those that
# scripts/setup.sh has put in the build folder.
foreach(site IN LISTS CMAKE_PREFIX_PATH PROJECT_BINARY_DIR)
  file(GLOB wheel_headers ${site}/nvidia/*/include)
  list(APPEND PIXLANE_CUDA_INCLUDE_HINTS ${wheel_headers})
endforeach()

foreach(folder os core formula graph ops text plan cpu cuda runtime c)
  add_subdirectory(src/${folder})
endforeach()

if(PIXLANE_BUILD_TESTS)
  enable_testing()
endif()
if(PIXLANE_BUILD_TESTS OR PIXLANE_BUILD_BENCH)
  add_subdirectory(tests/reference)
endif()
if(NOT PIXLANE_CORE_ONLY)
  if(PIXLANE_BUILD_CLI)
    add_subdirectory(cli)
  endif()
  if(PIXLANE_BUILD_PYTHON)
    add_subdirectory(python)
  endif()
  # Ninja starts files in this order, and these small ones keep the other cores busy while the large ones finish.
  add_subdirectory(src/io)
  include(cmake/shared_library.cmake)
  if(PIXLANE_WITH_GSTREAMER)
    add_subdirectory(gstreamer)
  endif()
  if(PIXLANE_BUILD_EXAMPLES)
    add_subdirectory(examples)
  endif()
endif()
if(PIXLANE_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(PIXLANE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(PIXLANE_PLATFORM STREQUAL win-64)
  include(cmake/cross/dlls.cmake)
endif()
if(PIXLANE_UNITY_BUILD)
  include(cmake/unity_build.cmake)
endif()
