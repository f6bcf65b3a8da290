target_sources(pixlane PRIVATE analysis.cpp builder.cpp division.cpp expression.cpp maths.cpp simplify.cpp)
