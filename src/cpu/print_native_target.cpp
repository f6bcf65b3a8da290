// CMakeLists.txt runs this to learn the widest instruction set of the x86-64 host that it builds on.
#include <cstdio>

#include "x86_features.hpp"

int main() {
  using namespace pixlane::simd;
  std::fputs(has_avx3_dl() ? "AVX3_DL" : (has_avx2() ? "AVX2" : "SSSE3"), stdout);
}
