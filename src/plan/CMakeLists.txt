target_sources(pixlane PRIVATE call.cpp estimate.cpp lower.cpp placement.cpp program.cpp segments.cpp)
