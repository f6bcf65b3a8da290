target_sources(pixlane PRIVATE background.cpp device.cpp interruption.cpp overlap.cpp pool.cpp spec.cpp stream_copy.cpp
               thread_pool.cpp view.cpp words.cpp)
set_source_files_properties(device.cpp TARGET_DIRECTORY pixlane PROPERTIES
                            COMPILE_DEFINITIONS PIXLANE_VERSION="${PROJECT_VERSION}")
