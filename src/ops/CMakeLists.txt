target_sources(pixlane PRIVATE blocks.cpp box.cpp canny.cpp changing.cpp channels.cpp color_spaces.cpp components.cpp
               contrast.cpp conventions.cpp defined.cpp denoising.cpp drawing.cpp filter.cpp formats.cpp formula.cpp
               frames.cpp functions.cpp gaussian.cpp gradient.cpp infix.cpp keep.cpp linking.cpp masks.cpp matching.cpp
               measurements.cpp mix.cpp morphology.cpp move.cpp orientation_histogram.cpp parameters.cpp percentile.cpp
               places.cpp pointwise.cpp project.cpp regions.cpp registry.cpp resize.cpp scaling.cpp sensor.cpp
               signed.cpp small_filters.cpp stacks.cpp statistics.cpp stats_totals.cpp terms.cpp tone.cpp varying.cpp
               varying_filter.cpp warp.cpp weights.cpp window.cpp yuv.cpp)
