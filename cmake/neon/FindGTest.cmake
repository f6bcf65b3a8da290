add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
set(GTest_FOUND ON)
