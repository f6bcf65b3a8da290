// Describes the same boxes in each of several camera frames by histograms of their gradients.
//
//   regions boxes.csv cells.npy cam0.png cam1.png
#include <iostream>
#include <pixlane/io.hpp>
#include <pixlane/pixlane.hpp>
#include <vector>

namespace pl = pixlane;

int main(int argc, char** argv) try {
  if (argc < 4) throw pl::ArgumentError("usage: regions BOXES OUTPUT FRAME...");
  const auto cells = pl::Pipeline::parse("gray | regions(24, 24) | orientation_histogram(cell=8, bins=9)");

  const std::vector<pl::Box> boxes = pl::read_boxes(argv[1]).boxes;
  std::vector<pl::Image> frames;
  for (int i = 3; i < argc; ++i) frames.push_back(pl::read(argv[i]));
  const pl::Image histograms = cells(pl::batch(frames), {.boxes = boxes});

  std::cout << to_string(histograms.spec()) << '\n';
  pl::write(argv[2], histograms);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
