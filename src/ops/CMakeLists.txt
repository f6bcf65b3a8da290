target_sources(pixlane PRIVATE canny.cpp channels.cpp filter.cpp frames.cpp gaussian.cpp gradient.cpp
                               orientation_histogram.cpp parameters.cpp pointwise.cpp registry.cpp resize.cpp weights.cpp)
target_sources(pixlane PRIVATE box.cpp morphology.cpp sensor.cpp tone.cpp window.cpp)
target_sources(pixlane PRIVATE components.cpp formats.cpp statistics.cpp)
target_sources(pixlane PRIVATE blocks.cpp mix.cpp move.cpp warp.cpp)
