#include "cli/outputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <pixlane/table.hpp>

#include "core/fail.hpp"
#include "ops/components.hpp"
#include "ops/conventions.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {

std::vector<std::string> output_patterns(const Settings& settings, const Pipeline& pipeline) {
  if (std::ssize(settings.outputs) == pipeline.output_count()) return settings.outputs;
  const graph::Operator* op = pipeline.outputs()[0].data().op;
  if (settings.outputs.empty() && pipeline.output_count() == 1 && op != nullptr && !op->info.columns.empty())
    return {"-"};
  if (settings.outputs.empty()) fail<UsageError>("--output is required; only a table is printed without it");
  fail<UsageError>("the pipeline has {} output(s), so it needs as many -o (--output), not {}", pipeline.output_count(),
                   settings.outputs.size());
}

Destination::Destination(std::string pattern, const Settings& settings, const Node& output, Claims& claims,
                         std::atomic<int>& wanted, Report& report)
    : pattern_(std::move(pattern)),
      settings_(settings),
      moves_(output),
      claims_(claims),
      wanted_(wanted),
      report_(report) {
  if (const graph::Operator* op = output.data().op) {
    const std::vector<std::string_view>& names = ops::columns_of(output.data());
    columns_.assign(names.begin(), names.end());
    channels_first_ = op->layout == Layout::planar;
    has_spare_rows_ = op->has_spare_rows;
  }
  const Pipeline alone(output);
  per_box_ = (alone.takes_boxes() || alone.engine().graph().box_table()) && pattern_.each() != PathPattern::Each::box;
  for (const graph::Graph::Entry& entry : alone.engine().graph().entries()) {
    if (entry.node->input_index >= 0) sources_.push_back(static_cast<std::size_t>(entry.node->input_index));
    signed_bins_ = signed_bins_ || ops::makes_signed_bins(*entry.node);
  }
  ++wanted_;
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
  if (!settings_.strip) options.icc_profile = origin.icc_profile;
  if (!settings_.frame_rate_given && !origin.frame_rate.empty()) options.frame_rate = origin.frame_rate;
  const bool keeps_name = pattern_.text().ends_with("{name}") && io::codec_by_extension(origin.path) == nullptr;
  options.columns = columns_;
  if (!options.format && pattern_.text() == "-" && !columns_.empty())
    options.format = settings_.json ? FileFormat::json : FileFormat::text;
  if (!options.format && (pattern_.text() == "-" || keeps_name)) options.format = origin.format;
  const bool is_animation = origin.format == FileFormat::png && !origin.frame_rate.empty() && !is_once_;
  if (is_animation && !options.format && pattern_.text().ends_with("{name}")) options.format = FileFormat::apng;
  return options;
}

io::Provenance Destination::provenance_of(const Origin& origin) const {
  io::Provenance provenance = origin.provenance;
  provenance.per_box = per_box_;
  const std::optional<io::Change> change = moves_.of(origin.input, origin.size);
  if (!change || settings_.strip) provenance.metadata.reset();
  provenance.change = change.value_or(io::Change{.in_place = false});
  const PathPattern::Each each = pattern_.each();
  const bool takes_all = each == PathPattern::Each::file || (each == PathPattern::Each::job && origin.is_only_file) ||
                         (each == PathPattern::Each::frame && origin.frame == 0 && origin.last);
  provenance.change.is_whole_file = takes_all && !is_once_ && !per_box_;
  return provenance;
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
  claims_.claim(pattern_, origin, box);
  const auto goes_on = [this] { return pattern_.each() != PathPattern::Each::job || --wanted_ > 0; };
  auto writer = std::make_unique<io::Writer>(pattern_.path(origin, box), options_for(origin), goes_on);
  writer->set_provenance(provenance_of(origin));
  return writer;
}

void Destination::commit(io::Writer& writer) const {
  const bool loses = !writer.lost().empty() && claims_.is_read(writer.path());
  writer.commit();
  if (loses)
    report_.warn(
        fmt::format("{} has been replaced, and has lost its {}", writer.path(), fmt::join(writer.lost(), ", ")));
  report_.written(writer.path());
}

io::Writer& Destination::shared(const Origin& origin) {
  if (!shared_) shared_ = open(origin);
  shared_file_ = origin.file;
  shared_->set_provenance(provenance_of(origin));
  return *shared_;
}

}  // namespace pixlane::cli
