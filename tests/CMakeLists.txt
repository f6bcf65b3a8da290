find_package(GTest REQUIRED)

string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
add_library(pixlane_test_support STATIC support/buffer.cpp support/check.cpp support/devices.cpp support/files.cpp
                                        support/random.cpp support/system_${system}.cpp)
target_link_libraries(pixlane_test_support PUBLIC pixlane_reference GTest::gtest)
# Tests take longer to compile than to run.
target_compile_options(pixlane_test_support PRIVATE -O1 INTERFACE -O0)
set(default_testdata PIXLANE_DEFAULT_TESTDATA="${PROJECT_SOURCE_DIR}/../shared/testdata")
set_property(SOURCE support/files.cpp PROPERTY COMPILE_DEFINITIONS ${default_testdata})

# The library's suite. It needs no OpenCV and no image library, so it can be copied to a host with a GPU. A folder
# joins it with target_sources(pixlane_tests PRIVATE ...). Only tests that need a GPU have "cuda" in their names, and
# the suites whose names start with "Slow" need seconds and gigabytes.
add_executable(pixlane_tests generic/batches_test.cpp generic/calls_test.cpp
               generic/camera_test.cpp generic/changing_test.cpp generic/crops_test.cpp generic/formulas_test.cpp generic/geometry_test.cpp generic/known_answers_test.cpp generic/operators_test.cpp
               generic/define_test.cpp generic/random_pipeline.cpp generic/repeats_test.cpp generic/threads_test.cpp)
target_link_libraries(pixlane_tests PRIVATE pixlane_test_support GTest::gtest_main)
# Debian has RapidCheck only as a library for the host.
if(NOT CMAKE_CROSSCOMPILING)
  find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
  find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
  target_sources(pixlane_tests PRIVATE generic/properties_test.cpp)
  target_include_directories(pixlane_tests SYSTEM PRIVATE ${RAPIDCHECK_INCLUDE_DIR})
  target_link_libraries(pixlane_tests PRIVATE ${RAPIDCHECK_LIBRARY})
endif()
target_precompile_headers(pixlane_tests PRIVATE ${PIXLANE_COMMON_HEADERS} <gtest/gtest.h> <thread>)

# One process for each test would start CUDA thousands of times, so ctest runs a few shards.
set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME library_${shard} COMMAND pixlane_tests --gtest_brief=1 --gtest_filter=-Slow*:*cuda*:KernelsCompile*)
  add_test(NAME cuda_${shard} COMMAND pixlane_tests --gtest_brief=1 --gtest_filter=*cuda*-Slow*)
  set_tests_properties(library_${shard} cuda_${shard} PROPERTIES
                       ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
  set_tests_properties(cuda_${shard} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped without a GPU")
endforeach()
add_test(NAME slow COMMAND pixlane_tests --gtest_brief=1 --gtest_filter=Slow*)
set_tests_properties(slow PROPERTIES LABELS slow)

# pixlane_add_test_program(NAME SOURCES... [LIBRARIES ...]) makes the program pixlane_NAME_tests and the test NAME, for
# tests that need a process or libraries of their own.
function(pixlane_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(pixlane_${name}_tests ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(pixlane_${name}_tests PRIVATE pixlane_test_support GTest::gtest_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND pixlane_${name}_tests --gtest_brief=1)
endfunction()

add_subdirectory(os)
add_subdirectory(unit)
add_subdirectory(c)
add_subdirectory(cpu)
add_subdirectory(cuda)

if(WIN32)
  add_subdirectory(windows)
endif()
if(PIXLANE_CORE_ONLY OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_subdirectory(fuzz)

# Debian has OpenCV's CMake package only together with all of its modules.
find_path(PIXLANE_OPENCV_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv4 opencv5)
foreach(module core imgproc imgcodecs)
  find_library(PIXLANE_OPENCV_${module} opencv_${module})
  list(APPEND opencv_libraries ${PIXLANE_OPENCV_${module}})
endforeach()
if(PIXLANE_OPENCV_INCLUDE_DIR AND NOT opencv_libraries MATCHES NOTFOUND)
  pixlane_add_test_program(opencv opencv/mat_test.cpp opencv/opencv_test.cpp LIBRARIES ${opencv_libraries})
  target_include_directories(pixlane_opencv_tests SYSTEM PRIVATE ${PIXLANE_OPENCV_INCLUDE_DIR})
else()
  message(STATUS "pixlane: no OpenCV, so the tests against it are left out")
endif()

# Files, the command, the examples and the docs are tested from Python, which has independent decoders to compare with.
if(PIXLANE_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  foreach(folder api cli dask examples gstreamer io packaging python)
    add_test(NAME ${folder} COMMAND ${Python_EXECUTABLE} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    set_tests_properties(${folder} PROPERTIES
                         ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PIXLANE_BUILD=${PROJECT_BINARY_DIR}")
  endforeach()
endif()
