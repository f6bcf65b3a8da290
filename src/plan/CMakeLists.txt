target_sources(pixlane PRIVATE call.cpp lower.cpp program.cpp segments.cpp)
