target_sources(pixlane PRIVATE accumulator.cpp automatic.cpp binding.cpp bound_call.cpp boxes.cpp
               call_memory.cpp engine.cpp explain.cpp frame_queue.cpp history.cpp job.cpp measure.cpp memory.cpp
               params.cpp pieces.cpp pipeline.cpp plan.cpp plane_call.cpp
               running_reduction.cpp signature.cpp system_info.cpp
               table.cpp table_room.cpp yuv_input.cpp)
