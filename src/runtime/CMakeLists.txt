target_sources(pixlane PRIVATE binding.cpp engine.cpp explain.cpp memory.cpp pipeline.cpp plan.cpp
                               system_info.cpp)
