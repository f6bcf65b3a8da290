target_sources(pixlane PRIVATE absent.cpp)
