# The kernels use only Highway's headers.
add_library(hwy::hwy INTERFACE IMPORTED)
set(hwy_FOUND ON)
