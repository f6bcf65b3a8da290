target_sources(pixlane PRIVATE threads.cpp)
