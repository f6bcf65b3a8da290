# It needs nothing of the library but src/os, so that `make check-windows` can build it quickly.
add_executable(pixlane_os_tests os_test.cpp ../support/files.cpp ../support/system_${system}.cpp)
target_include_directories(pixlane_os_tests PRIVATE ..)
target_link_libraries(pixlane_os_tests PRIVATE pixlane_os GTest::gtest)
target_compile_options(pixlane_os_tests PRIVATE -O0)
target_compile_definitions(pixlane_os_tests PRIVATE ${default_testdata})
add_test(NAME os COMMAND pixlane_os_tests --gtest_brief=1)
