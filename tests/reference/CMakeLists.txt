add_library(pixlane_reference STATIC catalogue.cpp changing.cpp color_spaces.cpp contrast.cpp encoded.cpp filters.cpp
            formats.cpp formulas.cpp gradients.cpp inspection.cpp measurements.cpp neighborhoods.cpp pointwise.cpp
            polynomials.cpp rearranging.cpp reference.cpp resampling.cpp samples.cpp scaling.cpp sensors.cpp stacks.cpp)
target_include_directories(pixlane_reference PUBLIC ..)
target_link_libraries(pixlane_reference PUBLIC pixlane_internal Threads::Threads)
target_precompile_headers(pixlane_reference PRIVATE ${PIXLANE_COMMON_HEADERS})
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # Sanitized, the reference would take over half of the tests' time. The library and the tests stay checked.
  target_compile_options(pixlane_reference PRIVATE -O2 -fno-sanitize=all)
endif()
