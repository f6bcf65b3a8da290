# The host's programs that the command and the tests start under Wine.
set(folder ${PROJECT_BINARY_DIR}/relays)
add_executable(pixlane_relay relay.cpp)
target_link_libraries(pixlane_relay PRIVATE pixlane_os)
target_link_options(pixlane_relay PRIVATE -municode -s)
set_target_properties(pixlane_relay PROPERTIES OUTPUT_NAME bash RUNTIME_OUTPUT_DIRECTORY ${folder})
foreach(name cat ffmpeg ffprobe pamtopam)
  add_custom_command(TARGET pixlane_relay POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy bash.exe ${name}.exe
                     WORKING_DIRECTORY ${folder})
endforeach()

# The same folders of pytest as on Linux, in the Python for Windows. `make test-windows` installs their requirements.
set(site ${PIXLANE_TOOLCHAIN}/test-site)
foreach(name cli dask io python)
  add_test(NAME ${name} COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} python -B -m pytest -q ${PROJECT_SOURCE_DIR}/tests/${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
                       "PYTHONPATH=Z:${PROJECT_BINARY_DIR}/python\;Z:${site};PIXLANE_BUILD=Z:${PROJECT_BINARY_DIR};WINEPATH=Z:${folder};PYTHONUTF8=1")
endforeach()
