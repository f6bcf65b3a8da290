# Only headers are needed: the driver and NVRTC are opened at run time. PIXLANE_CUDA_INCLUDE_HINTS may name folders that
# hold them, such as those of NVIDIA's wheels.
if(PIXLANE_WITH_CUDA)
  include(${PROJECT_SOURCE_DIR}/cmake/cuda_headers.cmake)
endif()

if(NOT (PIXLANE_WITH_CUDA AND PIXLANE_CUDA_INCLUDE_DIR AND PIXLANE_NVRTC_INCLUDE_DIR))
  message(STATUS "pixlane: building for the CPU only, without the headers of CUDA 12 or newer")
  set(PIXLANE_HAS_CUDA OFF PARENT_SCOPE)
  target_sources(pixlane PRIVATE absent.cpp)
  return()
endif()
set(PIXLANE_HAS_CUDA ON PARENT_SCOPE)

file(GLOB kernel_files CONFIGURE_DEPENDS kernels/*.cuh)
set(shared framing.hpp projection.hpp resampling_weights.hpp shape.hpp)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/src/ops/)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp)
add_custom_command(OUTPUT ${embedded} DEPENDS embed.cmake ${kernel_files} ${shared} COMMENT "Embedding the CUDA kernels"
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/kernels "-DSHARED=${shared}"
                           -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake VERBATIM)
add_custom_target(pixlane_kernel_files DEPENDS ${embedded})
add_dependencies(pixlane pixlane_kernel_files)

target_sources(pixlane PRIVATE ${embedded} backend.cpp capture.cpp chain.cpp chain_kernel.cpp conveyor.cpp
               disk_cache.cpp driver.cpp executor.cpp expression_text.cpp families.cpp gpu.cpp grouping.cpp
               kernel_text.cpp launcher.cpp loaded_schedule.cpp merged_formula.cpp modules.cpp nvrtc.cpp outline.cpp
               run.cpp schedule.cpp scratch.cpp staging.cpp task_builder.cpp trace.cpp workspace.cpp stages/box.cpp
               stages/canny.cpp stages/components.cpp stages/contrast.cpp stages/defined.cpp stages/filter.cpp
               stages/filter_windows.cpp stages/finish.cpp stages/formats.cpp stages/formula.cpp stages/frames.cpp
               stages/geometry.cpp stages/histogram.cpp stages/inspection.cpp stages/morphology.cpp
               stages/neighborhood.cpp stages/padded_inputs.cpp stages/pointwise.cpp stages/regions.cpp
               stages/repeated_boxes.cpp stages/resize.cpp stages/sensor.cpp stages/stacks.cpp stages/statistics.cpp
               stages/two_passes.cpp)
set(headers ${PIXLANE_CUDA_INCLUDE_DIR} ${PIXLANE_NVRTC_INCLUDE_DIR})
if(PIXLANE_NVTX_INCLUDE_DIR)
  list(APPEND headers ${PIXLANE_NVTX_INCLUDE_DIR})
endif()
target_include_directories(pixlane SYSTEM PRIVATE ${headers})
target_include_directories(pixlane_internal SYSTEM INTERFACE ${headers})
