target_sources(pixlane PRIVATE stream_copy.cpp thread_pool.cpp)
