find_package(PkgConfig REQUIRED)
pkg_check_modules(gstreamer IMPORTED_TARGET gstreamer-base-1.0>=1.20 gstreamer-video-1.0)
if(NOT gstreamer_FOUND)
  message(STATUS "pixlane: no GStreamer headers, so its element is left out")
  return()
endif()

# It has the library inside and needs no image library. Its folder holds nothing else, so GST_PLUGIN_PATH can name it.
add_library(pixlane_gstreamer MODULE element.cpp filter.cpp frames.cpp pinned_pool.cpp)
target_link_libraries(pixlane_gstreamer PRIVATE pixlane_internal PkgConfig::gstreamer)
target_link_options(pixlane_gstreamer PRIVATE "LINKER:--exclude-libs,ALL,--no-undefined,-z,nodelete")
target_compile_definitions(pixlane_gstreamer PRIVATE PACKAGE="pixlane" PIXLANE_VERSION="${PROJECT_VERSION}")
# No pixel passes through this code.
target_compile_options(pixlane_gstreamer PRIVATE -O1)
set_target_properties(pixlane_gstreamer PROPERTIES OUTPUT_NAME gstpixlane CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gstreamer)
if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS pixlane_gstreamer DESTINATION ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0)
endif()
