find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(pugixml REQUIRED)
find_path(PIXLANE_DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_path(PIXLANE_WEBP_INCLUDE_DIR webp/mux.h REQUIRED)
foreach(name deflate webp webpdemux webpmux)
  find_library(PIXLANE_${name}_LIBRARY NAMES ${name} lib${name} REQUIRED)
  list(APPEND codecs ${PIXLANE_${name}_LIBRARY})
endforeach()
# Only its header: fits.cpp opens the library when it is needed.
find_path(PIXLANE_CFITSIO_INCLUDE_DIR fitsio.h PATH_SUFFIXES cfitsio REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

# Apart from the rest, so that the library's tests need no image library.
add_library(pixlane_io STATIC ../c/files.cpp annotations.cpp axes.cpp bmp.cpp
            box_file.cpp codec.cpp concatenated.cpp decoder.cpp exif.cpp ffmpeg.cpp ffmpeg_decoder.cpp
            ffmpeg_encoder.cpp fits.cpp foreign.cpp in_order.cpp io.cpp jpeg.cpp kernel_file.cpp listing.cpp
            metadata.cpp npy.cpp pfm.cpp pictures.cpp png.cpp png_chunks.cpp png_encoder.cpp pnm.cpp samples.cpp
            sink.cpp source.cpp table.cpp tags.cpp tiff.cpp tiff_encoder.cpp tiff_file.cpp tiff_metadata.cpp
            tiff_pages.cpp upright.cpp video.cpp webp.cpp writer.cpp y4m_encoder.cpp yuv.cpp)
target_link_libraries(pixlane_io PUBLIC pixlane_internal
                      PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF ${codecs} pugixml::pugixml nlohmann_json::nlohmann_json)
target_include_directories(pixlane_io SYSTEM PRIVATE ${PIXLANE_CFITSIO_INCLUDE_DIR} ${PIXLANE_DEFLATE_INCLUDE_DIR}
                                                     ${PIXLANE_WEBP_INCLUDE_DIR})
set_target_properties(pixlane_io PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_precompile_headers(pixlane_io PRIVATE ${PIXLANE_COMMON_HEADERS} <filesystem>)
# Their loops over rows are written for the compiler to vectorise.
set_source_files_properties(png_encoder.cpp samples.cpp yuv.cpp PROPERTIES COMPILE_OPTIONS -O3
                            SKIP_PRECOMPILE_HEADERS ON)
# No pixel passes through these, and their JSON is slow to optimise. At this level GCC 15 takes an empty vector for an
# uninitialised one.
set_source_files_properties(annotations.cpp ffmpeg_decoder.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS "-O1;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
