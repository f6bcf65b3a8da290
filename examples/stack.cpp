// Adds up frames of one scene, for a sum that cannot overflow and a mean with less noise.
//
//   stack sum.tif mean.tif frame0.tif frame1.tif frame2.tif
#include <iostream>
#include <pixlane/io.hpp>
#include <pixlane/pixlane.hpp>
#include <vector>

namespace pl = pixlane;

int main(int argc, char** argv) try {
  if (argc < 4) throw pl::ArgumentError("usage: stack SUM MEAN FRAME...");
  const pl::Pipeline stack{pl::sum_frames(pl::input()), pl::mean_frames(pl::input())};

  std::vector<pl::Image> frames;
  for (int i = 3; i < argc; ++i) frames.push_back(pl::read(argv[i]));
  const std::vector<pl::Result> results = stack.evaluate({pl::batch(frames)});

  pl::write(argv[1], results[0].images[0]);
  pl::write(argv[2], results[1].images[0]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
