add_library(pixlane_reference STATIC encoded.cpp filters.cpp gradients.cpp pointwise.cpp reference.cpp resampling.cpp samples.cpp)
target_sources(pixlane_reference PRIVATE neighborhoods.cpp sensors.cpp)
target_include_directories(pixlane_reference PUBLIC ..)
target_link_libraries(pixlane_reference PUBLIC pixlane_internal Threads::Threads)
