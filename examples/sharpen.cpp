// Sharpens an image with a 3x3 kernel.
//
//   sharpen photo.jpg sharp.png
#include <iostream>
#include <pixlane/io.hpp>
#include <pixlane/pixlane.hpp>

namespace pl = pixlane;

int main(int argc, char** argv) try {
  if (argc != 3) throw pl::ArgumentError("usage: sharpen INPUT OUTPUT");
  const pl::Pipeline sharpen{pl::filter(pl::input(), {{0, -1, 0}, {-1, 5, -1}, {0, -1, 0}})};
  pl::write(argv[2], sharpen(pl::read(argv[1])));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
