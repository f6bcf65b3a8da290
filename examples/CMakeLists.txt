# They link the shared library, as a user's program would, so they can reach nothing but the public API.
foreach(name blur demo edges regions sharpen stack)
  add_executable(pixlane_example_${name} ${name}.cpp)
  target_link_libraries(pixlane_example_${name} PRIVATE pixlane::pixlane pixlane_options)
  set_target_properties(pixlane_example_${name} PROPERTIES
                        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/examples)
endforeach()
