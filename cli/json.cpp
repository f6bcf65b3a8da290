#include "cli/json.hpp"

#include <nlohmann/json.hpp>

namespace pixlane::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A file's name need not be UTF-8.
std::string text_of(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }
Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const ParameterInfo& parameter) {
  const auto* number = std::get_if<double>(&parameter.default_value);
  return {{"name", parameter.name},
          {"kind", to_string(parameter.kind)},
          {"help", parameter.help},
          {"required", parameter.required},
          {"default", number != nullptr ? Json(*number) : or_null(to_string(parameter.default_value))},
          {"min", parameter.min},
          {"max", parameter.max},
          {"words", parameter.words},
          {"may_vary", parameter.may_vary}};
}

}  // namespace

std::string to_json(const Explanation& explanation, const std::string& held_because) {
  Json passes = Json::array();
  for (const Explanation::Pass& pass : explanation.passes) {
    passes.push_back({{"stages", pass.stages},
                      {"bytes_read", pass.bytes_read},
                      {"bytes_written", pass.bytes_written},
                      {"cut_reason", or_null(pass.cut_reason)}});
  }
  return text_of({{"pipeline", explanation.pipeline},
                  {"inputs", explanation.inputs},
                  {"passes", passes},
                  {"upload_bytes", explanation.upload_bytes},
                  {"download_bytes", explanation.download_bytes},
                  {"cpu_seconds", or_null(explanation.cpu_seconds)},
                  {"cuda_seconds", or_null(explanation.cuda_seconds)},
                  {"device", to_string(explanation.device)},
                  {"reason", explanation.reason},
                  {"hints", explanation.hints},
                  {"rows_stream", held_because.empty()},
                  {"held_because", or_null(held_because)}});
}

std::string to_json(std::span<const OperatorInfo* const> operators) {
  Json all = Json::array();
  for (const OperatorInfo* info : operators) {
    Json types = Json::array();
    for (const Type type : info->types) types.push_back(to_string(type));
    Json parameters = Json::array();
    for (const ParameterInfo& parameter : info->parameters) parameters.push_back(json_of(parameter));
    all.push_back({{"name", info->name},
                   {"signature", signature(*info)},
                   {"summary", info->summary},
                   {"details", info->details},
                   {"example", info->example},
                   {"inputs", info->inputs},
                   {"types", types},
                   {"parameters", parameters},
                   {"columns", info->columns}});
  }
  return text_of(all);
}

std::string to_json(const std::vector<Measurement>& measurements) {
  constexpr std::array<const char*, 4> memories{"unknown", "pageable", "pinned", "device"};
  Json all = Json::array();
  for (const Measurement& way : measurements) {
    all.push_back({{"device", to_string(way.device)},
                   {"memory", memories[static_cast<std::size_t>(way.memory)]},
                   {"obstacle", or_null(way.obstacle)},
                   {"startup_seconds", way.startup_seconds},
                   {"total_seconds", way.total_seconds},
                   {"transfer_seconds", way.transfer_seconds},
                   {"compute_seconds", way.compute_seconds},
                   {"host_cpu_seconds", way.host_cpu_seconds}});
  }
  return text_of(all);
}

std::string to_json(const SystemInfo& info) {
  Json gpus = Json::array();
  for (const GpuInfo& gpu : info.gpus) {
    gpus.push_back({{"name", gpu.name},
                    {"compute_capability", gpu.compute_capability},
                    {"memory_bytes", gpu.memory_bytes},
                    {"shares_host_memory", gpu.shares_host_memory}});
  }
  return text_of({{"version", info.version},
                  {"threads", info.threads},
                  {"simd", info.simd},
                  {"simd_built", info.simd_built},
                  {"gpus", gpus},
                  {"no_gpu_reason", or_null(info.no_gpu_reason)},
                  {"cuda_driver", or_null(info.cuda_driver)},
                  {"nvrtc", or_null(info.nvrtc)},
                  {"kernel_cache", or_null(info.kernel_cache)}});
}

std::string to_json(const Summary& summary) {
  return text_of({{"frames", summary.frames},
                  {"outputs", summary.outputs},
                  {"errors", summary.errors},
                  {"warnings", summary.warnings},
                  {"seconds",
                   {{"total", summary.total_seconds},
                    {"read", summary.seconds(Phase::read)},
                    {"compute", summary.seconds(Phase::compute)},
                    {"write", summary.seconds(Phase::write)}}}});
}

std::string to_json(const std::vector<TracedStage>& stages, const Sheet& sheet) {
  Json all = Json::array();
  for (const TracedStage& stage : stages)
    all.push_back({{"label", stage.label}, {"summary", sheet.summaries[all.size()]}});
  return text_of(all);
}

}  // namespace pixlane::cli
