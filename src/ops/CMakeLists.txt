target_sources(pixlane PRIVATE blocks.cpp box.cpp canny.cpp channels.cpp components.cpp filter.cpp formats.cpp
               frames.cpp gaussian.cpp gradient.cpp linking.cpp mix.cpp morphology.cpp move.cpp orientation_histogram.cpp
               parameters.cpp pointwise.cpp registry.cpp resize.cpp sensor.cpp statistics.cpp stats_totals.cpp
               tone.cpp warp.cpp weights.cpp window.cpp conventions.cpp)
