find_package(hwy REQUIRED)

target_sources(pixlane PRIVATE backend.cpp cursor.cpp cursor_layout.cpp cursor_patches.cpp drawing.cpp edge_map.cpp
               framed.cpp inlined.cpp pass.cpp pixels.cpp pointwise_kernel.cpp run_map.cpp run_pass.cpp sampler.cpp
               defined_kernel.cpp table_kernels.cpp targets.cpp temporaries.cpp)
target_sources(pixlane PRIVATE formula/float_facts.cpp formula/formula_kernel.cpp formula/interleave.cpp
               formula/lane_widths.cpp formula/operations.cpp formula/vector_code.cpp formula/vectorize.cpp)
target_link_libraries(pixlane PRIVATE hwy::hwy)

# Formulas become machine code on x86-64, and are interpreted elsewhere.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h)
  if(NOT XBYAK_INCLUDE_DIR)
    message(WARNING "Xbyak was not found, so formulas will be interpreted, which is several times slower")
  endif()
endif()
if(XBYAK_INCLUDE_DIR)
  target_sources(pixlane PRIVATE formula/x86_code.cpp formula/x86_instructions.cpp)
  target_include_directories(pixlane SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
else()
  target_sources(pixlane PRIVATE formula/no_machine_code.cpp)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    set(simd_targets AVX2)
  else()
    set(simd_targets AVX2 AVX3_DL SSSE3)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(simd_targets NEON)
else()
  set(simd_targets EMU128)
endif()
set(PIXLANE_SIMD_TARGETS all CACHE STRING "The Highway targets to compile the CPU kernels for: all, native, or a list")
if(PIXLANE_SIMD_TARGETS STREQUAL native AND "SSSE3" IN_LIST simd_targets AND NOT CMAKE_CROSSCOMPILING)
  # The one that the library would choose here. Asked at each configuration, since a build folder can change hosts.
  try_run(failed compiled ${CMAKE_CURRENT_BINARY_DIR}/native ${CMAKE_CURRENT_SOURCE_DIR}/print_native_target.cpp
          RUN_OUTPUT_VARIABLE simd_targets)
  if(NOT compiled OR failed)
    message(FATAL_ERROR "cannot find this CPU's instruction set; set PIXLANE_SIMD_TARGETS to all")
  endif()
elseif(NOT PIXLANE_SIMD_TARGETS MATCHES "^(all|native)$")
  set(simd_targets ${PIXLANE_SIMD_TARGETS})
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # Its sorting networks would take minutes to optimise with all those checks.
  set_source_files_properties(kernels/median.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()

# The kernels are compiled once for each target, into that target's namespace. Highway enables the instructions for
# those functions alone, so the inline functions that they share with the rest of the library run on any CPU.
list(GET simd_targets 0 first_target)
foreach(target IN LISTS simd_targets)
  set(objects pixlane_kernels_${target})
  add_library(${objects} OBJECT ${kernel_sources})
  target_include_directories(${objects} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${objects} PRIVATE pixlane_options fmt::fmt hwy::hwy)
  target_compile_definitions(${objects} PRIVATE HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_${target})
  set_target_properties(${objects} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_precompile_headers(${objects} PRIVATE ${PIXLANE_COMMON_HEADERS} kernel.hpp <hwy/highway.h>)
  if(NOT target STREQUAL first_target)
    # Tools that read the compile commands need each file only once.
    set_target_properties(${objects} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  if(target STREQUAL NEON)
    # Highway marks its vectors' constructors so, and GCC must inline them into those of arrays. No kernel encrypts.
    target_compile_options(${objects} PRIVATE -march=armv8-a+crypto)
    # GCC 14 cannot see that a vector whose store is put off has been set by then.
    target_compile_options(${objects} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  elseif(target STREQUAL AVX3_DL AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC's own intrinsics set these off, and it forgets Highway's pragmas against them in a precompiled header.
    target_compile_options(${objects} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
  elseif(target STREQUAL AVX2)
    # On Zen 2, a short loop that happens to lie across two cache lines takes a tenth longer.
    target_compile_options(${objects} PRIVATE -falign-loops=32)
  elseif(target STREQUAL EMU128)
    # GCC before 12.3 miscompiles the emulation when it vectorises it.
    target_compile_options(${objects} PRIVATE -fno-tree-vectorize)
  endif()
  target_sources(pixlane PRIVATE $<TARGET_OBJECTS:${objects}>)
  set_property(SOURCE targets.cpp TARGET_DIRECTORY pixlane APPEND PROPERTY COMPILE_DEFINITIONS PIXLANE_SIMD_${target})
endforeach()
