#include "cuda/trace.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

pixlane::gpu::Trace::Trace(const char* name) { nvtxRangePushA(name); }
pixlane::gpu::Trace::~Trace() { nvtxRangePop(); }
#else
pixlane::gpu::Trace::Trace(const char* /*name*/) {}
pixlane::gpu::Trace::~Trace() {}
#endif
