target_sources(pixlane PRIVATE arguments.cpp describe.cpp graph.cpp node.cpp param.cpp stage.cpp)
