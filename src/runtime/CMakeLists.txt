target_sources(pixlane PRIVATE accumulator.cpp automatic.cpp background.cpp bands.cpp binding.cpp bound_call.cpp
               engine.cpp explain.cpp frame_queue.cpp job.cpp measure.cpp memory.cpp pipeline.cpp plan.cpp
               system_info.cpp table.cpp)
