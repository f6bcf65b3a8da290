# Compiles the sources that a target has in each folder as one file, so that they instantiate their templates only once.
foreach(target pixlane pixlane_os pixlane_io pixlane_cli pixlane_python pixlane_gstreamer pixlane_reference
               pixlane_tests pixlane-bench)
  if(NOT TARGET ${target})
    continue()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(base ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
  endforeach()
endforeach()

# The CPU kernels are one folder and a third of the work. Several files of them keep all cores busy.
get_directory_property(kernel_targets DIRECTORY src/cpu BUILDSYSTEM_TARGETS)
set_target_properties(${kernel_targets} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
foreach(target IN LISTS kernel_targets)
  # GCC takes an included source for a header, in which a lambda should capture nothing of a private type.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endforeach()
