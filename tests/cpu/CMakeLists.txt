target_sources(pixlane_tests PRIVATE kernels_test.cpp)

# These count the whole process's allocations and threads.
pixlane_add_test_program(cpu memory_test.cpp thread_pool_test.cpp)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # That part of the sanitizer has an operator new too.
  target_link_options(pixlane_cpu_tests PRIVATE -fno-sanitize-link-c++-runtime)
endif()
