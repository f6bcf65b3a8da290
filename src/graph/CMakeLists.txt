target_sources(pixlane PRIVATE describe.cpp graph.cpp node.cpp stage.cpp)
