target_sources(pixlane_tests PRIVATE box_windows_test.cpp core_test.cpp frames_test.cpp pieces_test.cpp placement_test.cpp
               planning_test.cpp text_test.cpp)
target_link_libraries(pixlane_tests PRIVATE GTest::gmock)
