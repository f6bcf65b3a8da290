#include "cli/pipeline_text.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/fail.hpp"
#include "io/source.hpp"
#include "ops/registry.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {
namespace {

namespace fs = std::filesystem;

/// Where the `@path` that starts `text` ends. Brackets that it opens itself are part of it, as in "k (2).csv".
std::size_t end_of_path(std::string_view text) {
  int open = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\r' || c == '\n' || (open == 0 && (c == ',' || c == ')'))) return at;
    open += static_cast<int>(c == '(') - static_cast<int>(c == ')');
  }
  return text.size();
}

/// Keeps `calls` the names before the brackets that are open, as `text` goes by. It has no comments.
void follow_calls(std::string_view text, std::vector<std::string>& calls) {
  std::string name;
  bool name_has_ended = false;
  for (const char c : text) {
    const bool in_name = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
    if (c == '(') calls.push_back(name);
    if (c == ')' && !calls.empty()) calls.pop_back();
    if (in_name && name_has_ended) name.clear();
    if (in_name) name += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    name_has_ended = !in_name;
  }
}

/// Whether the operator takes lists of numbers, and no matrix.
bool takes_only_lists(const graph::Operator* op) {
  const auto has = [&](ParameterKind kind) {
    return std::ranges::count(op->info.parameters, kind, &ParameterInfo::kind) > 0;
  };
  return op != nullptr && has(ParameterKind::list) && !has(ParameterKind::matrix);
}

/// Replaces each `@path` by the weights in that file, and adds it to `paths`. A path is looked for in `folder` first.
std::string with_kernels(std::string_view text, const fs::path& folder, std::vector<std::string>& paths) {
  std::string result;
  std::vector<std::string> calls;
  while (!text.empty()) {
    std::size_t end = text.find_first_of("@#");
    if (end == 0) end = text[0] == '#' ? text.find_first_of("\r\n") : end_of_path(text);
    const std::string_view piece = text.substr(0, end);
    text.remove_prefix(piece.size());
    if (piece[0] != '@') {
      if (piece[0] != '#') follow_calls(piece, calls);
      result += piece;
      continue;
    }
    const fs::path path = piece.substr(1, piece.find_last_not_of(" \t"));
    if (path.empty()) fail<UsageError>("the name of a kernel's file belongs after '@'");
    std::error_code ignored;
    const Matrix weights =
        read_kernel(paths.emplace_back((fs::exists(folder / path, ignored) ? folder / path : path).string()));
    // Where a list is wanted, the file may have it as one row or as one column.
    std::vector<double> list;
    for (const std::vector<double>& row : weights) list.insert(list.end(), row.begin(), row.end());
    const bool as_list =
        !calls.empty() && takes_only_lists(ops::find(calls.back())) && (weights.size() == 1 || weights[0].size() == 1);
    result += as_list ? to_string(Argument(list)) : to_string(Argument(weights));
  }
  return result;
}

void check_nesting(std::string_view text, std::int64_t limit) {
  std::int64_t open = 0;
  bool comment = false;
  for (const char c : text) {
    comment = c == '#' || (comment && c != '\n');
    if (comment) continue;
    if (c == ')' || c == ']') --open;
    if ((c == '(' || c == '[') && ++open > limit) {
      fail<UsageError>("the pipeline nests over {} brackets deep; raise --max-nesting if that is meant", limit);
    }
  }
}

void check_inputs(const Pipeline& pipeline, const Settings& settings) {
  const auto& entries = pipeline.engine().graph().entries();
  if (pipeline.input_count() > std::ssize(settings.inputs))
    fail<UsageError>("the command line has inputs up to in9 only");
  for (int index = 0; const std::vector<std::string>& files : settings.inputs) {
    const bool used = std::ranges::any_of(entries, [&](const auto& entry) { return entry.node->input_index == index; });
    if (used && files.empty()) fail<UsageError>("the pipeline reads in{0}: give it with --in{0} FILE", index);
    if (!used && !files.empty()) fail<UsageError>("files are given for in{}, but the pipeline does not read it", index);
    ++index;
  }
  if (pipeline.takes_boxes() && settings.boxes.empty())
    fail<UsageError>("the pipeline takes boxes: give them with --boxes FILE");
  if (!pipeline.takes_boxes() && !settings.boxes.empty())
    fail<UsageError>("--boxes is given, but the pipeline takes none");
}

}  // namespace

Pipeline load_pipeline(const Settings& settings, SetParams& params, std::vector<std::string>* texts) {
  const bool in_file = settings.pipeline.starts_with('@');
  const fs::path file = in_file ? settings.pipeline.substr(1) : "";
  std::vector<std::string> paths;
  const std::string text =
      with_kernels(in_file ? io::read_text_file(file.string()) : settings.pipeline, file.parent_path(), paths);
  if (in_file) paths.push_back(file.string());
  if (!settings.boxes.empty()) paths.push_back(settings.boxes);
  std::error_code no_folder;
  for (const fs::path& labels : fs::directory_iterator(settings.boxes, no_folder)) paths.push_back(labels.string());
  check_nesting(text, settings.limits.nesting);
  Pipeline pipeline = [&] {
    try {
      return Pipeline::parse(text, settings.options);
    } catch (const ArgumentError& error) {
      std::error_code ignored;
      if (in_file) fail<UsageError>("{}: {}", file.string(), error.what());
      if (!fs::is_regular_file(text, ignored)) throw UsageError(error.what());
      fail<UsageError>("'{0}' is a file, and the pipeline comes first; to read the pipeline from it, write @{0}", text);
    }
  }();
  const auto length = std::ranges::count_if(pipeline.engine().graph().entries(),
                                            [](const auto& entry) { return entry.node->op != nullptr; });
  if (length > settings.limits.length) {
    fail<UsageError>("the pipeline has {} operators, and the limit is {}; raise --max-length if that is meant", length,
                     settings.limits.length);
  }
  check_inputs(pipeline, settings);
  params = SetParams(settings, pipeline, paths);
  if (texts != nullptr) *texts = std::move(paths);
  return params.applied_to(pipeline);
}

void check_kernel_sizes(const plan::Program& program, const Limits& limits) {
  for (const plan::Value& value : program.values) {
    const int side = value.stage ? std::max(value.stage->halo.width(), value.stage->halo.height()) : 1;
    if (side <= limits.kernel) continue;
    fail<UsageError>("{} has {} taps on a side, and the limit is {}; raise --max-kernel if that is meant", value.label,
                     side, limits.kernel);
  }
}

}  // namespace pixlane::cli
