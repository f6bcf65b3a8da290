// Blurs an image lightly and heavily in one pass, into memory that a loop over frames would reuse.
//
//   blur photo.jpg light.png heavy.png
#include <iostream>
#include <pixlane/io.hpp>
#include <pixlane/pixlane.hpp>

namespace pl = pixlane;

int main(int argc, char** argv) try {
  if (argc != 4) throw pl::ArgumentError("usage: blur INPUT LIGHT HEAVY");
  const pl::Pipeline blur{pl::gaussian(pl::input(), {.size = 5}), pl::gaussian(pl::input(), {.size = 31})};

  const pl::Image photo = pl::read(argv[1]);
  const pl::Image light(photo.spec());
  const pl::Image heavy(photo.spec());
  blur.run({photo}, {light, heavy});

  pl::write(argv[2], light);
  pl::write(argv[3], heavy);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
