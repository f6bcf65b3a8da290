if(NOT PIXLANE_HAS_CUDA)
  return()
endif()

target_sources(pixlane_tests PRIVATE capture_test.cpp chain_test.cpp compile_test.cpp disk_cache_test.cpp each_kernel_test.cpp
               list_test.cpp memory_test.cpp schedule_test.cpp streams_test.cpp)

foreach(card 75 90)
  add_test(NAME compile_sm_${card} COMMAND pixlane_tests --gtest_brief=1 --gtest_filter=KernelsCompile.*/${card})
endforeach()
add_test(NAME compile_ptx COMMAND pixlane_tests --gtest_brief=1 --gtest_filter=KernelsCompileToPtx.*)

# A stand-in for both the driver and NVRTC; see emulator/driver.cpp.
add_library(pixlane_emulator SHARED emulator/driver.cpp emulator/nvrtc.cpp emulator/threads.cpp
            emulator/host_$<IF:$<BOOL:${WIN32}>,wine,linux>.cpp)
set_target_properties(pixlane_emulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)
target_include_directories(pixlane_emulator SYSTEM PRIVATE ${PIXLANE_CUDA_INCLUDE_DIR} ${PIXLANE_NVRTC_INCLUDE_DIR})
target_link_libraries(pixlane_emulator PRIVATE pixlane_options fmt::fmt ${CMAKE_DL_LIBS})
# Sanitizers cannot follow its jumps between stacks.
target_compile_options(pixlane_emulator PRIVATE -O1 -fno-sanitize=all)
target_compile_definitions(pixlane_emulator PRIVATE PIXLANE_COMPILER="${CMAKE_CXX_COMPILER}"
                                                    PIXLANE_EMULATOR_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/emulator")

set(folder ${PROJECT_BINARY_DIR}/emulator)
if(WIN32)
  set_target_properties(pixlane_emulator PROPERTIES PREFIX nv RUNTIME_OUTPUT_DIRECTORY ${folder})
  set(emulated WINEPATH=${folder} PIXLANE_NVRTC=${folder}/nvcuda.dll)
else()
  set(emulated LD_LIBRARY_PATH=${folder} PIXLANE_NVRTC=${folder}/libcuda.so.1)
endif()
list(APPEND emulated PIXLANE_CACHE_DIR=${folder}/kernels PIXLANE_REQUIRE_CUDA=1)

# A process meets a missing driver or compiler only once, so each of these tests has its own.
add_executable(pixlane_fault_tests faults_test.cpp)
target_link_libraries(pixlane_fault_tests PRIVATE pixlane_test_support GTest::gmock GTest::gtest_main)
add_dependencies(pixlane_fault_tests pixlane_emulator)
include(GoogleTest)
gtest_add_tests(TARGET pixlane_fault_tests TEST_LIST fault_tests)

# A few tests from each family. `cmake --build . --target test-emulated` runs them all, in about ten minutes.
add_test(NAME emulated COMMAND pixlane_tests --gtest_brief=1
         --gtest_filter=Chain.edges_u8/cuda:Chain.cells/cuda:Define.Pads*/cuda:Define.AnError*/cuda:Define.Changes*/cuda:Calls.Fuse*/cuda:GpuCapture.*:GpuList.Crosses*:RandomChain.number_0/cuda:GpuStreams.*:GpuMemory.*-*Warm*:*WithoutAWait*)
set_tests_properties(emulated ${fault_tests} PROPERTIES ENVIRONMENT "${emulated}")
add_test(NAME emulated_shared_memory COMMAND pixlane_tests --gtest_brief=1
         --gtest_filter=Chain.edges_u8/cuda:Define.Pads*/cuda:Define.AnError*/cuda:Define.Changes*/cuda)
set_tests_properties(emulated_shared_memory PROPERTIES ENVIRONMENT "${emulated};PIXLANE_SHARES_HOST_MEMORY=1")
add_custom_target(test-emulated COMMAND ${CMAKE_COMMAND} -E env ${emulated} $<TARGET_FILE:pixlane_tests> --gtest_brief=1
                                        "--gtest_filter=*cuda*-Slow*"
                  DEPENDS pixlane_tests pixlane_emulator USES_TERMINAL VERBATIM)

# Needs a GPU and the toolkit's compute-sanitizer.
set(sanitize "")
foreach(tool memcheck racecheck initcheck)
  list(APPEND sanitize COMMAND compute-sanitizer --tool ${tool} --error-exitcode 1 $<TARGET_FILE:pixlane_tests>
                               --gtest_filter=EachKernel.*)
endforeach()
add_custom_target(test-sanitized-kernels ${sanitize} DEPENDS pixlane_tests USES_TERMINAL VERBATIM)
