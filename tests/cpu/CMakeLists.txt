target_sources(pixlane_tests PRIVATE kernels_test.cpp)

# These count the whole process's allocations and threads.
pixlane_add_test_program(cpu memory_test.cpp thread_pool_test.cpp)
