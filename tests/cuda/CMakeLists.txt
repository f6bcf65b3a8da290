if(NOT PIXLANE_HAS_CUDA)
  return()
endif()

target_sources(pixlane_tests PRIVATE compile_test.cpp)

# A stand-in for both the driver and NVRTC; see emulator/driver.cpp.
add_library(pixlane_emulator SHARED emulator/driver.cpp emulator/nvrtc.cpp emulator/threads.cpp)
set_target_properties(pixlane_emulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)
target_include_directories(pixlane_emulator SYSTEM PRIVATE ${PIXLANE_CUDA_INCLUDE_DIR} ${PIXLANE_NVRTC_INCLUDE_DIR})
target_link_libraries(pixlane_emulator PRIVATE pixlane_options fmt::fmt ${CMAKE_DL_LIBS})
target_compile_options(pixlane_emulator PRIVATE -O1)
target_compile_definitions(pixlane_emulator PRIVATE PIXLANE_COMPILER="${CMAKE_CXX_COMPILER}"
                                                    PIXLANE_EMULATOR_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/emulator")
