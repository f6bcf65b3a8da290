add_subdirectory(${PIXLANE_TOOLCHAINS}/sources/fmtlib ${PROJECT_BINARY_DIR}/fmt EXCLUDE_FROM_ALL)
target_include_directories(fmt SYSTEM INTERFACE $<BUILD_INTERFACE:${PIXLANE_TOOLCHAINS}/sources/fmtlib/include>)
set(fmt_FOUND ON)
