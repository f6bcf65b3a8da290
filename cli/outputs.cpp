#include "cli/outputs.hpp"

#include <algorithm>
#include <filesystem>
#include <pixlane/table.hpp>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "graph/node.hpp"
#include "io/samples.hpp"

namespace pixlane::cli {
namespace {

namespace fs = std::filesystem;

/// Replaces each {name} or {name:width} by `value_of(name)`, padded with zeros. {{ and }} are braces.
template <class ValueOf>
std::string expand(const std::string& pattern, ValueOf value_of) {
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    const bool doubled = (c == '{' || c == '}') && pattern[at + 1] == c;
    if (c != '{' || doubled) {
      path += c;
      at += doubled ? 1 : 0;
      continue;
    }
    const std::size_t end = pattern.find('}', at);
    if (end == std::string::npos) fail<UsageError>("{}: a '{{' is not closed", pattern);
    std::string field = pattern.substr(at + 1, end - at - 1);
    std::int64_t width = 0;
    if (const std::size_t colon = field.find(':'); colon != std::string::npos) {
      if (field.ends_with('d')) field.pop_back();
      width = io::parse_integer(field.substr(colon + 1)).value_or(-1);
      if (width < 0 || width > 20) fail<UsageError>("{}: a width is written like {{index:04}}", pattern);
      field.resize(colon);
    }
    path += fmt::format("{:0>{}}", value_of(field), width);
    at = end;
  }
  return path;
}

std::string identity_of(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return path == "-" || error ? path : resolved.string();
}

}  // namespace

PathPattern::PathPattern(std::string text) : text_(std::move(text)) {
  std::error_code ignored;
  if (text_.empty()) fail<UsageError>("an output's name is empty");
  if (text_ != "-" && (text_.ends_with('/') || fs::is_directory(text_, ignored))) text_ = fs::path(text_) / "{name}";
  expand(text_, [&](const std::string& field) {
    constexpr std::array<std::string_view, 6> names{"stem", "name", "dir", "index", "frame", "box"};
    constexpr std::array<Each, 6> each{Each::file, Each::file, Each::file, Each::frame, Each::frame, Each::box};
    const auto* found = std::ranges::find(names, field);
    if (found == names.end())
      fail<UsageError>("{}: '{}' is not a placeholder: expected {}", text_, field, one_of(names));
    each_ = std::max(each_, each[static_cast<std::size_t>(found - names.begin())]);
    counts_frames_ = counts_frames_ || field == "index";
    return "";
  });
}

std::string PathPattern::path(const Origin& origin, std::int64_t box) const {
  const fs::path input = origin.path == "-" ? "stdin" : origin.path;
  return expand(text_, [&](const std::string& field) -> std::string {
    if (field == "stem") return input.stem();
    if (field == "name") return input.filename();
    if (field == "dir") return input.has_parent_path() ? input.parent_path() : ".";
    if (field == "box") return std::to_string(box);
    return std::to_string(field == "index" ? origin.index : origin.frame);
  });
}

void Claims::check(const std::vector<const PathPattern*>& patterns, const std::vector<std::string>& files) {
  std::map<std::string, std::string> inputs;
  for (const std::string& file : files) inputs.emplace(identity_of(file), file);
  std::map<std::string, std::string> sources;
  for (const PathPattern* pattern : patterns) {
    const bool one_file = pattern->each() == PathPattern::Each::job;
    for (std::size_t i = 0; i < (one_file ? 1 : files.size()); ++i) {
      const std::string path = pattern->path({.path = files[i], .index = static_cast<std::int64_t>(i)});
      const std::string identity = identity_of(path);
      const auto [earlier, is_new] = sources.emplace(identity, files[i]);
      if (!is_new && earlier->second == files[i]) fail<UsageError>("two results would both be written to {}", path);
      if (!is_new) fail<UsageError>("{} and {} would both be written to {}", earlier->second, files[i], path);
      if (one_file || !inputs.contains(identity) || identity == identity_of(files[i])) continue;
      fail<UsageError>("the result for {} would replace the input {}", files[i], inputs[identity]);
    }
  }
}

void Claims::claim(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (!claimed_.insert(path).second) fail("{}: two frames would both be written here; add {{index}} to the name", path);
}

std::vector<std::string> output_patterns(const Settings& settings, const Pipeline& pipeline) {
  if (std::ssize(settings.outputs) == pipeline.output_count()) return settings.outputs;
  const graph::Operator* op = pipeline.outputs()[0].data().op;
  if (settings.outputs.empty() && pipeline.output_count() == 1 && op != nullptr && !op->info.columns.empty())
    return {"-"};
  if (settings.outputs.empty()) fail<UsageError>("--output is required; only a table is printed without it");
  fail<UsageError>("the pipeline has {} output(s), so it needs as many -o (--output), not {}", pipeline.output_count(),
                   settings.outputs.size());
}

Destination::Destination(std::string pattern, const Settings& settings, const Node& output, bool signed_bins,
                         Claims& claims, Report& report)
    : pattern_(std::move(pattern)), settings_(settings), signed_bins_(signed_bins), claims_(claims), report_(report) {
  if (const graph::Operator* op = output.data().op) {
    columns_.assign(op->info.columns.begin(), op->info.columns.end());
    channels_first_ = op->layout == Layout::planar;
    has_spare_rows_ = op->has_spare_rows;
  }
  // With {name} the format is that of each input.
  const Origin any{.path = "input.png"};
  FileFormat format{};
  as_usage([&] { format = io::codec_to_write(pattern_.path(any), options_for(any)).format; });
  if (channels_first_ && format != FileFormat::npy && format != FileFormat::raw) {
    fail<UsageError>("{}: channels_first is for .npy and raw files", pattern_.text());
  }
  const bool is_text = format == FileFormat::csv || format == FileFormat::json || format == FileFormat::text;
  if (pattern_.text() == "-" && !is_text && os::output_is_terminal()) {
    fail<UsageError>("standard output is a terminal; redirect it, or ask for --format csv");
  }
}

bool Destination::is_shared(const Origin& origin) const {
  if (pattern_.each() == PathPattern::Each::file) return origin.frame > 0 || !origin.last;
  return pattern_.each() == PathPattern::Each::job;
}

WriteOptions Destination::options_for(const Origin& origin) const {
  WriteOptions options = settings_.write;
  options.signed_bins = signed_bins_;
  options.icc_profile = origin.icc_profile;
  if (!settings_.frame_rate_given && !origin.frame_rate.empty()) options.frame_rate = origin.frame_rate;
  const bool keeps_name = pattern_.text().ends_with("{name}") && io::codec_by_extension(origin.path) == nullptr;
  options.columns = columns_;
  if (!options.format && pattern_.text() == "-" && !columns_.empty())
    options.format = settings_.json ? FileFormat::json : FileFormat::text;
  if (!options.format && (pattern_.text() == "-" || keeps_name)) options.format = origin.format;
  return options;
}

ConstView Destination::as_stored(const Image& result) const {
  if (!channels_first_ || result.spec().kind() != Kind::image) return result;
  return {result.data(), Spec::array({1, result.channels(), result.height(), result.width()}, result.type()), packed,
          result.memory()};
}

ConstView Destination::of_box(const Image& result, std::int64_t box) const {
  const View item = result.item(box);
  return has_spare_rows_ ? trimmed({item.data(), Spec::table(item.height(), item.width(), f64)}) : item;
}

std::unique_ptr<io::Writer> Destination::open(const Origin& origin, std::int64_t box) const {
  const std::string path = pattern_.path(origin, box);
  // No two frames have one index, and an endless stream must not fill the set.
  if (!pattern_.counts_frames()) claims_.claim(path);
  return std::make_unique<io::Writer>(path, options_for(origin));
}

void Destination::commit(io::Writer& writer) const {
  writer.commit();
  report_.written(writer.path());
}

io::Writer& Destination::shared(const Origin& origin) {
  if (!shared_) shared_ = open(origin);
  shared_file_ = origin.file;
  return *shared_;
}

}  // namespace pixlane::cli
