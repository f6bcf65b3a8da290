target_sources(pixlane PRIVATE library.cpp memory.cpp private_folder.cpp process.cpp threads.cpp)
