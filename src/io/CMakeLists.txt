find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)

# Apart from the rest, so that the library's tests need no image library.
add_library(pixlane_io STATIC ../os/files.cpp bmp.cpp box_file.cpp codec.cpp concatenated.cpp decoder.cpp exif.cpp
            in_order.cpp io.cpp jpeg.cpp kernel_file.cpp listing.cpp npy.cpp pictures.cpp png.cpp png_chunks.cpp
            png_encoder.cpp pnm.cpp samples.cpp sink.cpp source.cpp table.cpp tiff.cpp tiff_encoder.cpp
            tiff_file.cpp tiff_pages.cpp video.cpp writer.cpp y4m_encoder.cpp yuv.cpp)
target_link_libraries(pixlane_io PUBLIC pixlane_internal PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF PkgConfig::libdeflate)
set_target_properties(pixlane_io PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_precompile_headers(pixlane_io PRIVATE ${PIXLANE_COMMON_HEADERS} <filesystem>)
# Their loops over rows are written for the compiler to vectorise.
set_source_files_properties(png_encoder.cpp samples.cpp yuv.cpp PROPERTIES COMPILE_OPTIONS -O3
                            SKIP_PRECOMPILE_HEADERS ON)
