// Runs the five jobs on each device, writes pictures of the results, and prints the times.
//
//   demo FOLDER [photo.jpg]
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <pixlane/io.hpp>
#include <pixlane/pixlane.hpp>
#include <random>
#include <string>
#include <vector>

namespace pl = pixlane;

namespace {

using Colour = std::array<double, 3>;

/// A sky, a striped sun, hills, and a row of houses. `x` and `y` are in image heights.
Colour colour_at(double x, double y) {
  const double house = std::floor(x * 5);
  const double across = x * 5 - house;
  const double eaves = 0.72 + 0.04 * std::sin(house * 2.4);
  if (across > 0.15 && across < 0.85 && y > eaves && y < 0.92) {
    const bool window = std::fmod(across + 0.97, 0.2) < 0.1 && across > 0.2 && std::fmod(y - eaves, 0.06) > 0.03;
    return window ? Colour{35, 45, 80} : Colour{235, 215 + 25 * std::sin(house), 185};
  }
  if (y <= eaves && y > eaves - 0.09 + 0.22 * std::abs(across - 0.5)) return {150, 45, 35};
  if (y > 0.62 + 0.05 * std::sin(x * 4 + 1)) return {45, 125 + 12 * std::sin(x * 150 + y * 90), 55};
  if (y > 0.45 + 0.09 * std::sin(x * 6) + 0.02 * std::sin(x * 23)) return {60, 75, 110};
  if (std::hypot(x - 1.35, y - 0.2) < 0.12)
    return std::sin((x + y) * 160) > 0 ? Colour{255, 245, 170} : Colour{245, 150, 40};
  return {110 + 200 * y, 165 + 110 * y, 240};
}

pl::Image draw_scene() {
  pl::Image scene({1080, 1920, 3}, pl::u8);
  for (std::int64_t y = 0; y < scene.height(); ++y) {
    auto* sample = scene.row<std::uint8_t>(y);
    for (std::int64_t x = 0; x < scene.width(); ++x) {
      for (const double level : colour_at(static_cast<double>(x) / 1080, static_cast<double>(y) / 1080)) {
        *sample++ = static_cast<std::uint8_t>(std::clamp(level, 0.0, 255.0));
      }
    }
  }
  return scene;
}

pl::Image to_8_bits(const pl::Image& photo) {
  if (photo.type() == pl::u8) return photo;
  return pl::Pipeline(pl::convert(pl::input(), pl::u8, {.scale = photo.type() == pl::f32 ? 255 : 1.0 / 257}))(photo);
}

std::vector<pl::Image> noisy_copies(const pl::Image& scene, std::minstd_rand& random) {
  std::vector<pl::Image> frames;
  for (int i = 0; i < 5; ++i) {
    const pl::Image& frame = frames.emplace_back(pl::clone(scene));
    auto* const samples = frame.row<std::uint8_t>(0);
    for (std::int64_t k = 0, count = frame.spec().bytes(); k < count; ++k) {
      samples[k] = static_cast<std::uint8_t>(std::clamp(samples[k] + static_cast<int>(random() % 81) - 40, 0, 255));
    }
  }
  return frames;
}

std::vector<pl::Box> random_boxes(const pl::Image& scene, std::minstd_rand& random) {
  const auto up_to = [&](std::int64_t most) { return static_cast<float>(static_cast<std::int64_t>(random()) % most); };
  std::vector<pl::Box> boxes(100);
  for (pl::Box& box : boxes)
    box = {up_to(scene.width()) - 38, up_to(scene.height()) - 38, 24 + up_to(105), 24 + up_to(105)};
  return boxes;
}

struct Job {
  const char* name;
  const char* text;
  pl::Input input;
  pl::RunOptions options{};
};

/// The median of warm calls into `result`, in milliseconds.
double time_of(const pl::Pipeline& pipeline, const Job& job, const pl::Image& result) {
  std::array<double, 21> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    pipeline.run({job.input}, {result}, job.options);
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void run_job(const Job& job, const std::vector<pl::Device>& devices, const std::filesystem::path& folder) {
  std::printf("%-9s", job.name);
  std::vector<pl::Image> results;
  for (const pl::Device device : devices) {
    const auto pipeline = pl::Pipeline::parse(job.text, {.device = device});
    const pl::Image& result = results.emplace_back(pipeline(job.input, job.options));
    std::printf("%9.3f ms", time_of(pipeline, job, result));
    if (std::memcmp(result.data(), results[0].data(), static_cast<std::size_t>(result.spec().bytes())) != 0) {
      throw pl::InternalError("the devices disagree");
    }
  }
  std::printf("   %s\n", job.text);
  pl::write(folder / (std::string(job.name) + ".png"), results[0]);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) throw pl::ArgumentError("usage: demo FOLDER [IMAGE]");
  const std::filesystem::path folder = argv[1];
  const pl::Image scene = argc == 3 ? to_8_bits(pl::read(argv[2])) : draw_scene();
  std::minstd_rand random(1);
  const std::vector<pl::Image> frames = noisy_copies(scene, random);
  const std::vector<pl::Box> boxes = random_boxes(scene, random);
  pl::write(folder / "scene.png", scene);
  pl::write(folder / "noisy.png", frames[0]);

  const pl::SystemInfo system = pl::system_info();
  std::vector<pl::Device> devices{pl::cpu()};
  if (!system.gpus.empty()) devices.push_back(pl::cuda());
  std::printf("%s, from host memory to host memory\ncpu: %d threads, %s\ncuda: %s\n\n%-9s",
              to_string(scene.spec()).c_str(), system.threads, system.simd.c_str(),
              (system.gpus.empty() ? system.no_gpu_reason : system.gpus[0].name).c_str(), "job");
  for (const pl::Device device : devices) std::printf("%12s", to_string(device).c_str());
  std::printf("\n");

  for (const Job& job : {Job{"filter", "filter(sharpen)", scene}, Job{"blur", "gaussian(size=31)", scene},
                         Job{"regions", "gray | regions(24, 24) | orientation_histogram", scene, {.boxes = boxes}},
                         Job{"stack", "mean_frames", pl::batch(frames)},
                         Job{"edges", "gray | filter(gauss159) | canny(50, 150)", scene}}) {
    run_job(job, devices, folder);
  }
  std::printf("\nThe pictures are in %s\n", folder.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
