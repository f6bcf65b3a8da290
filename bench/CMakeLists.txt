find_package(PNG REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(pixlane-bench cpu_rows.cpp cpu_sweeps.cpp first_call_rows.cpp harness.cpp images.cpp jobs.cpp limits.cpp
                             main.cpp opencv_peer.cpp report.cpp)
target_link_libraries(pixlane-bench PRIVATE pixlane_reference PNG::PNG nlohmann_json::nlohmann_json)
target_precompile_headers(pixlane-bench PRIVATE ${PIXLANE_COMMON_HEADERS} <chrono>)
set_property(SOURCE main.cpp
             PROPERTY COMPILE_DEFINITIONS PIXLANE_DEFAULT_TESTDATA="${PROJECT_SOURCE_DIR}/../shared/testdata")

# The OpenCV peer is a module that the program loads if it can, so one program also runs on hosts without OpenCV.
# There it times cv2 through the script.
foreach(script opencv_peer.py strips.py)
  configure_file(${script} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${script} COPYONLY)
endforeach()
target_link_libraries(pixlane-bench PRIVATE ${CMAKE_DL_LIBS})
set(PIXLANE_BENCH_OPENCV "$ENV{PIXLANE_BENCH_OPENCV}" CACHE PATH
    "The prefix of the OpenCV to compare with, such as a conda environment. Default: the system's")
find_path(bench_opencv_headers opencv2/imgproc.hpp HINTS ${PIXLANE_BENCH_OPENCV}/include PATH_SUFFIXES opencv4 opencv5
          NO_CACHE)
find_library(bench_opencv_core opencv_core HINTS ${PIXLANE_BENCH_OPENCV}/lib NO_CACHE)
find_library(bench_opencv_imgproc opencv_imgproc HINTS ${PIXLANE_BENCH_OPENCV}/lib NO_CACHE)
if(bench_opencv_headers AND bench_opencv_core AND bench_opencv_imgproc)
  add_library(pixlane-bench-opencv MODULE opencv_module.cpp)
  target_include_directories(pixlane-bench-opencv SYSTEM PRIVATE ${bench_opencv_headers})
  target_link_libraries(pixlane-bench-opencv PRIVATE pixlane_options ${bench_opencv_core} ${bench_opencv_imgproc})
  set_target_properties(pixlane-bench-opencv PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(pixlane-bench pixlane-bench-opencv)
  if(PIXLANE_BENCH_OPENCV)
    # Such an OpenCV may need the newer C++ library that comes with it.
    set_target_properties(pixlane-bench PROPERTIES BUILD_RPATH ${PIXLANE_BENCH_OPENCV}/lib)
  endif()
endif()

# NPP is opened at run time too, so only its headers are needed here.
if(PIXLANE_HAS_CUDA)
  target_sources(pixlane-bench PRIVATE gpu_device.cpp gpu_rows.cpp npp_peer.cpp placement_rows.cpp)
  set(PIXLANE_BENCH_NPP "$ENV{PIXLANE_BENCH_NPP}" CACHE PATH "The prefix of NPP, if it is not in the CUDA toolkit")
  find_path(bench_npp_headers npp.h HINTS ${PIXLANE_BENCH_NPP} ${PIXLANE_CUDA_INCLUDE_DIR}/..
            PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include NO_CACHE)
  if(bench_npp_headers)
    target_include_directories(pixlane-bench SYSTEM PRIVATE ${bench_npp_headers})
    set_property(SOURCE npp_peer.cpp PROPERTY COMPILE_DEFINITIONS PIXLANE_NPP_FOLDER="${bench_npp_headers}/../lib")
  endif()
endif()
