# Finds the headers of CUDA 12 or newer, in the folders PIXLANE_CUDA_INCLUDE_HINTS or in a toolkit, and passes over
# older toolkits. Sets PIXLANE_CUDA_INCLUDE_DIR, PIXLANE_NVRTC_INCLUDE_DIR and PIXLANE_NVTX_INCLUDE_DIR.
# Run as a script, it prints the first of these, or fails if there is none.
find_program(nvcc_program nvcc NO_CACHE)
get_filename_component(toolkit "${nvcc_program}" REALPATH)
get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /include OUTPUT_VARIABLE prefixed)
set(folders ${PIXLANE_CUDA_INCLUDE_DIR} ${PIXLANE_NVRTC_INCLUDE_DIR} ${PIXLANE_NVTX_INCLUDE_DIR}
            ${PIXLANE_CUDA_INCLUDE_HINTS} ${prefixed} ${CUDAToolkit_ROOT}/include $ENV{CUDA_HOME}/include
            $ENV{CUDA_PATH}/include ${toolkit}/include /usr/local/cuda/include /usr/local/include /usr/include)

set(usable "")
foreach(folder IN LISTS folders)
  # NVIDIA's wheels keep each header in a folder of its own, so one without cuda.h is not ruled out.
  if(EXISTS ${folder}/cuda.h)
    file(STRINGS ${folder}/cuda.h version REGEX "^#define CUDA_VERSION ")
    string(REGEX MATCH "[0-9]+" version "${version}")
    if(NOT version GREATER_EQUAL 12000)
      message(STATUS "pixlane: passing over ${folder}, whose CUDA is older than 12")
      continue()
    endif()
  endif()
  list(APPEND usable ${folder})
endforeach()

foreach(wanted "CUDA;cuda.h" "NVRTC;nvrtc.h" "NVTX;nvtx3/nvToolsExt.h")
  list(GET wanted 0 name)
  list(GET wanted 1 header)
  unset(PIXLANE_${name}_INCLUDE_DIR CACHE)
  find_path(PIXLANE_${name}_INCLUDE_DIR ${header} PATHS ${usable} NO_DEFAULT_PATH)
endforeach()

if(CMAKE_SCRIPT_MODE_FILE)
  if(NOT (PIXLANE_CUDA_INCLUDE_DIR AND PIXLANE_NVRTC_INCLUDE_DIR))
    message(FATAL_ERROR "no headers of CUDA 12 or newer")
  endif()
  message(STATUS "${PIXLANE_CUDA_INCLUDE_DIR}")
endif()
