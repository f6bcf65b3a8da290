target_sources(pixlane PRIVATE color_spaces.cpp contrast.cpp denoising.cpp yuv.cpp
               blocks.cpp box.cpp canny.cpp channels.cpp components.cpp filter.cpp formats.cpp
               formula.cpp frames.cpp functions.cpp gaussian.cpp gradient.cpp infix.cpp linking.cpp mix.cpp
               morphology.cpp move.cpp orientation_histogram.cpp parameters.cpp places.cpp pointwise.cpp registry.cpp
               resize.cpp scaling.cpp sensor.cpp small_filters.cpp statistics.cpp stats_totals.cpp terms.cpp tone.cpp warp.cpp
               weights.cpp window.cpp conventions.cpp changing.cpp keep.cpp measurements.cpp percentile.cpp regions.cpp
               varying.cpp varying_filter.cpp)
target_sources(pixlane PRIVATE drawing.cpp masks.cpp matching.cpp project.cpp signed.cpp stacks.cpp)
