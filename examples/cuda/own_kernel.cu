// Runs the kernel of sharpen.cuh by hand and as a stage of pixlane, and checks that both give the same bytes.
//
//   nvcc own_kernel.cu -lpixlane -o own_kernel && ./own_kernel photo.jpg sharp.png
#include <algorithm>
#include <cstdio>
#include <vector>

#include "sharpen.cuh"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: own_kernel INPUT OUTPUT");
  const pl::Image gray = pl::Pipeline("gray | u8")(pl::read(argv[1]));
  const pl::Image sharp = sharpen_in_bands()(gray);
  pl::write(argv[2], sharp);

  std::vector<uint8_t> by_hand(gray.width() * gray.height());
  sharpen_by_hand(gray.row<uint8_t>(0), by_hand.data(), gray.width(), gray.height());
  if (!std::equal(by_hand.begin(), by_hand.end(), sharp.row<uint8_t>(0))) throw std::runtime_error("the two differ");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
