#include "runtime/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <set>

namespace pixlane {
namespace runtime {
namespace {

/// The size shown for a batch is that of its first frame.
std::string value_text(const plan::Call& call, plan::ValueId id) {
  const plan::Value& value = (*call.program)[id];
  const Spec spec = graph::spec_of(value.element, call.size(id));
  if (value.scope == Scope::call) return to_string(spec);
  return fmt::format("{} {} of {}", call.instances(id), value.scope == Scope::frame ? "frames" : "patches",
                     to_string(spec));
}

std::string input_text(const plan::Call& call, std::size_t index, const Input& input) {
  constexpr std::array<std::string_view, 4> memory_names{"", ", pageable", ", pinned", ", on the GPU"};
  if (input.size() == 0) return fmt::format("in{}: no frames", index);
  Memory memory = Memory::unknown;
  for (plan::ValueId id = 0; id < call.program->count(); ++id) {
    const auto& source = (*call.program)[id].source;
    if (source && source->role == plan::Role::argument && source->index == static_cast<int>(index))
      memory = call.surface(id).memory;
  }
  return fmt::format("in{}: {}{}{}", index, input.is_batch() ? fmt::format("{} frames of ", input.size()) : "",
                     to_string(input[0].spec()), memory_names[static_cast<std::size_t>(memory)]);
}

/// Names each operator once. One whose stages are in several passes or launches goes on in the later ones.
class StageNames {
 public:
  explicit StageNames(const plan::Program& program) : program_(program) {}

  std::string operator()(plan::ValueId id) {
    const std::string label = program_[id].label.text();
    const bool is_new = named_.emplace(program_[id].operator_number, label).second;
    return label + (is_new ? "" : ", continued");
  }

 private:
  const plan::Program& program_;
  std::set<std::pair<int, std::string>> named_;
};

}  // namespace

std::string seconds_text(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.2f} s", seconds);
}

std::string bytes_text(std::int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (amount < 999.5) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1000;
  }
  return fmt::format("{:.1f} TB", amount);
}

Explanation explain_passes(const plan::Call& call, std::span<const Input> inputs) {
  const plan::Program& program = *call.program;
  Explanation explanation;
  StageNames name_of(program);
  for (std::size_t i = 0; i < inputs.size(); ++i) explanation.inputs.push_back(input_text(call, i, inputs[i]));
  for (const plan::Pass& planned : program.passes) {
    Explanation::Pass& pass = explanation.passes.emplace_back();
    pass.cut_reason = planned.cut_reason;
    for (const plan::ValueId id : plan::reads_of(program, planned)) pass.bytes_read += call.bytes(id);
    for (const plan::ValueId id : plan::values_of(planned)) {
      if (program[id].stored) pass.bytes_written += call.bytes(id);
    }
    for (const plan::ValueId id : plan::last_of_each_operator(program, plan::values_of(planned)))
      pass.stages.push_back(fmt::format("{} -> {}", name_of(id), value_text(call, id)));
  }
  for (plan::ValueId id = 0; id < program.count(); ++id) {
    if (call.surface(id).memory == Memory::device) continue;
    if (program[id].source) explanation.upload_bytes += call.bytes(id);
    if (program[id].sink) explanation.download_bytes += call.bytes(id);
  }
  return explanation;
}

std::vector<Explanation::Launch> explain_launches(const plan::Call& call,
                                                  std::span<const gpu::OutlinedLaunch> launches) {
  std::vector<Explanation::Launch> explained;
  StageNames name_of(*call.program);
  for (const gpu::OutlinedLaunch& launch : launches) {
    explained.push_back({launch.kernel, {}, launch.bytes_read(call), launch.bytes_written(call)});
    for (const plan::ValueId id : plan::last_of_each_operator(*call.program, launch.stages))
      explained.back().stages.push_back(name_of(id));
  }
  return explained;
}

void add_hints(const plan::Demand& demand, const plan::Machine& machine, Explanation& explanation) {
  const std::optional<double> now = explanation.device == cpu() ? explanation.cpu_seconds : explanation.cuda_seconds;
  if (!now) return;
  // A change must save a tenth of the time to be worth a line.
  const auto offer = [&](double seconds, std::string_view change) {
    if (seconds < 0.9 * *now)
      explanation.hints.push_back(fmt::format("{} would save about {}", change, seconds_text(*now - seconds)));
  };
  if (explanation.cuda_seconds) {
    // The estimate may have been corrected by measurements, and the changed one is taken to be as far off.
    const double correction = *explanation.cuda_seconds / plan::cost_on_gpu(demand, machine).seconds;
    plan::Demand changed = demand;
    changed.up = {.pinned = demand.up.total()};
    changed.down = {.pinned = demand.down.total()};
    if (demand.up.pageable + demand.down.pageable > 0) {
      offer(correction * plan::cost_on_gpu(changed, machine).seconds,
            demand.up.pageable > 0 ? "the input is pageable; pinned memory" : "the output is pageable; pinned memory");
    }
    changed.up = changed.down = {};
    if (demand.up.total() + demand.down.total() > 0)
      offer(plan::cost_on_gpu(changed, machine).seconds, "keeping the images on the GPU");
  }
  if (explanation.device == cpu() && demand.threads < threads()) {
    plan::Demand changed = demand;
    changed.threads = threads();
    offer(*now * plan::cost_on_cpu(changed, machine).seconds / plan::cost_on_cpu(demand, machine).seconds,
          fmt::format("{} threads in place of {}", changed.threads, demand.threads));
  }
}

}  // namespace runtime

std::string to_string(const Explanation& explanation) {
  using runtime::bytes_text;
  using runtime::seconds_text;
  std::string text = fmt::format("pipeline  {}\n", explanation.pipeline);
  for (const std::string& input : explanation.inputs) text += fmt::format("input     {}\n", input);
  for (int number = 0; const Explanation::Pass& pass : explanation.passes) {
    text += fmt::format("pass {:<4} reads {}, writes {}\n", ++number, bytes_text(pass.bytes_read),
                        bytes_text(pass.bytes_written));
    for (const std::string& stage : pass.stages) text += fmt::format("            {}\n", stage);
    if (!pass.cut_reason.empty()) text += fmt::format("          ends here because {}\n", pass.cut_reason);
  }
  if (explanation.cpu_seconds) text += fmt::format("cpu       about {}\n", seconds_text(*explanation.cpu_seconds));
  if (explanation.cuda_seconds) {
    text += fmt::format("cuda      about {}, with {} up and {} down\n", seconds_text(*explanation.cuda_seconds),
                        bytes_text(explanation.upload_bytes), bytes_text(explanation.download_bytes));
    for (int number = 0; const Explanation::Launch& launch : explanation.launches) {
      text += fmt::format("launch {:<2} {} reads {}, writes {}{}{}\n", ++number, launch.kernel,
                          bytes_text(launch.bytes_read), bytes_text(launch.bytes_written),
                          launch.stages.empty() ? "" : ": ", fmt::join(launch.stages, " | "));
    }
  }
  text += fmt::format("device    {}: {}\n", to_string(explanation.device), explanation.reason);
  for (const std::string& hint : explanation.hints) text += fmt::format("hint      {}\n", hint);
  return text;
}

}  // namespace pixlane
