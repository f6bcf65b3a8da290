#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <pixlane/error.hpp>
#include <pixlane/measure.hpp>
#include <pixlane/memory.hpp>

#include "cuda/backend.hpp"
#include "os/process.hpp"
#include "runtime/explain.hpp"

namespace pixlane {
namespace {

constexpr std::size_t least_calls = 3;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

/// A call's inputs and outputs, in one kind of memory.
struct Arguments {
  Arguments(const Pipeline& pipeline, List<Input> given, const RunOptions& options, const Measurement& way) {
    copies.reserve(given.size());
    for (const Input& input : given) {
      std::vector<Image>& frames = copies.emplace_back();
      for (std::size_t frame = 0; frame < input.size(); ++frame)
        frames.push_back(clone(input[frame], way.memory, way.device));
      inputs.push_back(input.is_batch() ? Input(batch(frames)) : Input(frames[0]));
    }
    for (const OutputSpec& output : pipeline.output_specs(given, options)) {
      Result& result = results.emplace_back(Result{output.scope, {}});
      for (const Spec& spec : output.specs) result.images.push_back(empty(spec, way.memory, way.device));
    }
    outputs.assign(results.begin(), results.end());
  }

  std::vector<std::vector<Image>> copies;
  std::vector<Result> results;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

void time_way(const Pipeline& given, List<Input> inputs, const RunOptions& options, double seconds, Measurement& way) {
  const Pipeline pipeline(given.outputs(), {way.device, given.options().threads, given.options().prefer});
  const Arguments arguments(pipeline, inputs, options, way);
  const auto time_call = [&] {
    const double start = now();
    pipeline.run(arguments.inputs, arguments.outputs, options);
    if (way.memory == Memory::device) gpu::synchronize(way.device.index, options.stream);
    return now() - start;
  };
  const double first = time_call();
  std::vector<double> times;
  const double cpu_start = os::process_cpu_seconds();
  for (const double end = now() + seconds; times.size() < least_calls || now() < end;) times.push_back(time_call());
  way.host_cpu_seconds = (os::process_cpu_seconds() - cpu_start) / static_cast<double>(times.size());
  std::ranges::sort(times);
  way.total_seconds = way.compute_seconds = times[times.size() / 2];
  way.startup_seconds = std::max(first - way.total_seconds, 0.0);
}

}  // namespace

std::vector<Measurement> measure(const Pipeline& pipeline, List<Input> inputs, const RunOptions& options,
                                 double seconds) {
  const Device gpu = cuda(pipeline.options().device.index);
  std::vector<Measurement> ways{{cpu()}, {gpu}, {gpu, Memory::pinned}, {gpu, Memory::device}};
  time_way(pipeline, inputs, options, seconds, ways[0]);
  for (Measurement& way : std::span(ways).subspan(1)) {
    try {
      time_way(pipeline, inputs, options, seconds, way);
    } catch (const DeviceError& error) {
      way = {way.device, way.memory, error.what()};
    } catch (const MemoryError& error) {
      way = {way.device, way.memory, error.what()};
    }
  }
  const Measurement resident = ways.back();
  for (Measurement& way : std::span(ways).subspan(1)) {
    if (resident.obstacle.empty()) way.compute_seconds = std::min(resident.total_seconds, way.total_seconds);
    way.transfer_seconds = way.total_seconds - way.compute_seconds;
  }
  return ways;
}

std::string to_string(const std::vector<Measurement>& measurements) {
  constexpr std::array<std::string_view, 4> memory_names{"", "pageable", "pinned", "resident"};
  constexpr std::string_view columns = "{:<8}{:<10}{:>10}{:>10}{:>10}{:>10}{:>10}\n";
  const auto cell = [](double seconds) { return seconds > 0 ? runtime::seconds_text(seconds) : "-"; };
  std::string text = fmt::format(columns, "device", "memory", "start-up", "transfer", "compute", "total", "CPU time");
  std::string_view last_obstacle;
  for (const Measurement& way : measurements) {
    const std::string_view memory = memory_names[static_cast<std::size_t>(way.memory)];
    if (way.obstacle.empty()) {
      text += fmt::format(columns, to_string(way.device), memory, cell(way.startup_seconds), cell(way.transfer_seconds),
                          cell(way.compute_seconds), cell(way.total_seconds), cell(way.host_cpu_seconds));
    } else if (way.obstacle != last_obstacle) {
      text += fmt::format("{:<8}{:<10}{}\n", to_string(way.device), memory, way.obstacle);
    }
    last_obstacle = way.obstacle;
  }
  return text;
}

}  // namespace pixlane
