target_sources(pixlane PRIVATE call.cpp checks.cpp estimate.cpp formulas.cpp groups.cpp inlining.cpp label.cpp
               lower.cpp passes.cpp placement.cpp program.cpp sizes.cpp split.cpp tiles.cpp)
