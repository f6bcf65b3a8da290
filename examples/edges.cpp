// Finds the edges in an image, and shows how the pipeline runs.
//
//   edges photo.jpg edges.png
#include <iostream>
#include <pixlane/io.hpp>
#include <pixlane/pixlane.hpp>

namespace pl = pixlane;

int main(int argc, char** argv) try {
  if (argc != 3) throw pl::ArgumentError("usage: edges INPUT OUTPUT");
  const pl::Pipeline edges{pl::canny(pl::filter(pl::gray(pl::input()), "gauss159"), 50, 150)};

  const pl::Image photo = pl::read(argv[1]);
  std::cout << to_string(edges.explain({photo}));
  pl::write(argv[2], edges(photo));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
