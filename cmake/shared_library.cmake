# pixlane::pixlane, the shared library that users link, and all that `cmake --install` and CPack need.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# It is the two static libraries whole, so nothing is compiled twice.
file(CONFIGURE OUTPUT no_code.cpp CONTENT "")
add_library(pixlane_shared SHARED ${PROJECT_BINARY_DIR}/no_code.cpp)
add_library(pixlane::pixlane ALIAS pixlane_shared)
target_compile_features(pixlane_shared PUBLIC cxx_std_20)
# That feature does not reach .cu files, and CMake before 3.25.2 refuses cuda_std_20 for nvcc.
target_compile_options(pixlane_shared INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(pixlane_shared PUBLIC ${headers})
target_link_libraries(pixlane_shared PRIVATE pixlane_io)
target_link_options(pixlane_shared PRIVATE
                    "LINKER:--whole-archive,$<TARGET_FILE:pixlane>,$<TARGET_FILE:pixlane_io>,--no-whole-archive")
if(WIN32)
  # The names that MSVC expects; MinGW finds them too.
  set_target_properties(pixlane_shared PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
else()
  # It is never unloaded, since its worker threads run its code until the process ends.
  target_link_options(pixlane_shared PRIVATE
                      "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map,--no-undefined,-z,nodelete")
endif()
# Raise it whenever the layout of a public struct changes. tests/api checks that against layout.txt.
set(soversion 1)
set_target_properties(pixlane_shared PROPERTIES
                      OUTPUT_NAME pixlane EXPORT_NAME pixlane EXPORT_COMPILE_COMMANDS OFF
                      SOVERSION ${soversion}
                      LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)

# pixlane::c is the same library for users of pixlane.h or cxx17.hpp, and leaves their language standards alone.
add_library(pixlane_c INTERFACE)
add_library(pixlane::c ALIAS pixlane_c)
target_include_directories(pixlane_c INTERFACE ${headers})
target_link_libraries(pixlane_c INTERFACE $<LINK_ONLY:pixlane_shared>)
set_target_properties(pixlane_c PROPERTIES EXPORT_NAME c)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pixlane)
install(TARGETS pixlane_shared pixlane_c EXPORT pixlane)
install(DIRECTORY include/pixlane TYPE INCLUDE)
install(EXPORT pixlane NAMESPACE pixlane:: FILE pixlane-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pixlane-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pixlane-config-version.cmake DESTINATION ${package_folder})
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(PIXLANE_BUILD_CLI)
  install(TARGETS pixlane_program)
endif()

# Relative to the file itself, so that the installed tree can move.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/pixlane.pc.in pixlane.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pixlane.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pixlane project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
if(PIXLANE_PLATFORM)
  # A build by cmake/cross brings its image libraries with it, where any other depends on the system's.
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${PIXLANE_HOST_PYTHON}\" -B
                \"${PROJECT_SOURCE_DIR}/scripts/bundle.py\" ${PIXLANE_PLATFORM} \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), libgcc-s1 | libgcc1")
  string(REPLACE x86_64 amd64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
  string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CPACK_DEBIAN_PACKAGE_ARCHITECTURE})
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
if(WIN32)
  set(CPACK_GENERATOR ZIP)
endif()
include(CPack)
