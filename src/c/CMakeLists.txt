# files.cpp is part of pixlane_io.
target_sources(pixlane PRIVATE boundary.cpp define.cpp memory.cpp pipeline.cpp process.cpp views.cpp)
