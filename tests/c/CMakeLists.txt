target_sources(pixlane_tests PRIVATE interface_test.cpp)
