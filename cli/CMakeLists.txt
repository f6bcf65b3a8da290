find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_path(PIXLANE_STB_INCLUDE_DIR stb_easy_font.h PATH_SUFFIXES stb REQUIRED)

# A library, so that the Python package's console script runs the same code as the program.
add_library(pixlane_cli STATIC banded.cpp claims.cpp cli.cpp completion.cpp describe.cpp frame_boxes.cpp frame_call.cpp
            frame_reader.cpp frames.cpp held_frames.cpp inputs.cpp item.cpp json.cpp limits.cpp moves.cpp
            output_pass.cpp outputs.cpp path_pattern.cpp pipeline_text.cpp reductions.cpp report.cpp run.cpp
            set_params.cpp shading.cpp sheet.cpp stages.cpp trace.cpp whole_call.cpp yuv_inputs.cpp)
target_include_directories(pixlane_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(pixlane_cli SYSTEM PRIVATE ${PIXLANE_STB_INCLUDE_DIR})
target_link_libraries(pixlane_cli PUBLIC pixlane_io PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(pixlane_cli PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_precompile_headers(pixlane_cli PRIVATE ${PIXLANE_COMMON_HEADERS} <filesystem>)
# Only the pixels of a trace pass through this code.
target_compile_options(pixlane_cli PRIVATE -O1)

add_executable(pixlane_program main.cpp)
if(WIN32)
  target_sources(pixlane_program PRIVATE pixlane.rc)
endif()
target_link_libraries(pixlane_program PRIVATE pixlane_cli)
set_target_properties(pixlane_program PROPERTIES OUTPUT_NAME pixlane)
