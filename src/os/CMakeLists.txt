target_sources(pixlane PRIVATE memory.cpp process.cpp threads.cpp)
