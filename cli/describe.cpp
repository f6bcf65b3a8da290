// The commands that describe pixlane itself: ops and info.
#include <fmt/format.h>

#include <cmath>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "core/words.hpp"
#include "runtime/explain.hpp"

namespace pixlane::cli {
namespace {

constexpr std::string_view reference_start = R"(# Operators

<!-- Made by `pixlane ops --markdown` from the descriptions in src/ops; `make docs` renews it. -->

Every device, instruction set and thread count gives exactly these results. [The pipeline language](language.md) says
how to combine the operators, and `pixlane ops NAME` prints one of them.

- Images have 1 to 4 channels unless an operator says otherwise. y points down.
- Integer results saturate, and NaN becomes 0. Rounding is to nearest, ties to even, unless a formula says otherwise.
- Float work is `f32`, with fused multiply-adds (`fma`) only where they are stated, correctly rounded division and
  square root, and denormals kept. NaNs appear at the same places everywhere; their payloads may differ.
- A border pads the source, and repeats as often as needed, so a 1x1 image takes any kernel. `mirror` is
  `dcb|abcd|cba`, `reflect` is `cba|abcd|dcb`, `replicate` is `aaa|abcd|ddd`, and `constant` is `value`.
- An argument that *may vary* also takes a `param`, a measurement or a formula of those: see
  [changing values](changing-values.md).

| operator | what it does |
|---|---|
)";

std::string types_of(const OperatorInfo& info) {
  if (info.types.empty()) return "no image";
  std::vector<std::string_view> names;
  names.reserve(info.types.size());
  for (const Type type : info.types) names.push_back(to_string(type));
  return one_of(names);
}

std::string written_values_of(const ParameterInfo& parameter) {
  std::string range;
  if (std::isfinite(parameter.min)) range = fmt::format(" from {}", parameter.min);
  if (std::isfinite(parameter.max)) range += fmt::format(" to {}", parameter.max);
  switch (parameter.kind) {
    case ParameterKind::integer:
      return "a whole number" + range;
    case ParameterKind::number:
      return "a number" + range + (parameter.words.empty() ? "" : ", or " + one_of(parameter.words));
    case ParameterKind::flag:
      return "true or false";
    case ParameterKind::choice:
      return one_of(parameter.words);
    case ParameterKind::list:
      return fmt::format("a list of {} to {} numbers", parameter.min, parameter.max);
    case ParameterKind::numbers:
      return "a number, a list or rows";
    case ParameterKind::name:
      return "a word";
    case ParameterKind::node:
      return "a value of the pipeline";
    case ParameterKind::matrix:
      break;
  }
  const std::string names = parameter.words.size() > 4 ? "a name" : one_of(parameter.words);
  return fmt::format("rows of numbers, up to {} each way{}", parameter.max,
                     parameter.words.empty() ? "" : "; or " + names);
}

std::string values_of(const ParameterInfo& parameter) {
  return written_values_of(parameter) + (parameter.may_vary ? "; may vary" : "");
}

std::string columns_of(const OperatorInfo& info) {
  std::string text;
  for (const std::string_view column : info.columns)
    text += fmt::format("{}`{}`", text.empty() ? " Columns: " : ", ", column);
  return text.empty() ? text : text + ".";
}

std::string page_of(const OperatorInfo& info) {
  std::string text =
      fmt::format("{}\n\n{} Takes {}.{}\n", signature(info), info.summary, types_of(info), columns_of(info));
  for (const ParameterInfo& parameter : info.parameters) {
    text += fmt::format("\n  {}: {}\n      {}", parameter.name, values_of(parameter), parameter.help);
  }
  return fmt::format("{}{}\n{}\n\nExample: {}\n", text, info.parameters.empty() ? "" : "\n", info.details,
                     info.example);
}

std::string markdown_of(const OperatorInfo& info) {
  std::string text = fmt::format("\n## {}\n\n`{}`\n\n{} Takes {}.{}\n", info.name, signature(info), info.summary,
                                 types_of(info), columns_of(info));
  if (!info.parameters.empty()) text += "\n| argument | values | meaning |\n|---|---|---|\n";
  for (const ParameterInfo& parameter : info.parameters) {
    std::string help;
    for (const char c : parameter.help) help += c == '|' ? "\\|" : std::string(1, c);
    text += fmt::format("| `{}` | {} | {} |\n", parameter.name, values_of(parameter), help);
  }
  return fmt::format("{}\n{}\n\n```\n{}\n```\n", text, info.details, info.example);
}

}  // namespace

void print_operators(const std::string& name, bool json, bool markdown) {
  const OperatorInfo* const one = name.empty() ? nullptr : as_usage([&] { return &describe(lower_case(name)); });
  if (json) return print(to_json(one != nullptr ? std::span(&one, 1) : operators()));
  if (one != nullptr) return print(markdown ? markdown_of(*one) : page_of(*one));
  std::string list(markdown ? reference_start : "");
  std::string sections;
  for (const OperatorInfo* info : operators()) {
    list += markdown ? fmt::format("| [{0}](#{0}) | {1} |\n", info->name, info->summary)
                     : fmt::format("{:<23}{}\n", info->name, info->summary);
    sections += markdown_of(*info);
  }
  print(list + (markdown ? sections : "\n'pixlane ops NAME' describes one.\n"));
}

void print_info(bool json) {
  const SystemInfo info = system_info();
  if (json) return print(to_json(info));
  std::string text;
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:<14}{}\n", key, value);
  };
  std::string built;
  for (const std::string& target : info.simd_built) built += (built.empty() ? "" : ", ") + target;
  add("version", info.version);
  add("threads", std::to_string(info.threads));
  add("simd", fmt::format("{} (built: {})", info.simd, built));
  for (int index = 0; const GpuInfo& gpu : info.gpus) {
    add(fmt::format("cuda:{}", index++),
        fmt::format("{}, sm_{}, {}{}", gpu.name, gpu.compute_capability, runtime::bytes_text(gpu.memory_bytes),
                    gpu.shares_host_memory ? " shared with the host" : ""));
  }
  if (info.gpus.empty()) add("cuda", "none: " + info.no_gpu_reason);
  add("driver", info.cuda_driver);
  add("nvrtc", info.nvrtc);
  add("kernel cache", info.kernel_cache);
  print(text);
}

}  // namespace pixlane::cli
