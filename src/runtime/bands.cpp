#include "runtime/bands.hpp"

#include "os/float_mode.hpp"
#include "runtime/bound_call.hpp"

namespace pixlane::runtime {

Bands::Bands(const Pipeline& pipeline, std::span<const Spec> inputs, const RunOptions& options) {
  std::vector<Input> views;
  for (const Spec& spec : inputs) views.emplace_back(ConstView(nullptr, spec));
  const BoundCall measured(pipeline.engine(), views, {}, options);
  plan_ = measured.plan();
  call_ = measured.binding().call();
  for (const OutputSpec& output : measured.binding().output_specs()) outputs_.push_back(output.specs.front());
}

std::string Bands::obstacle() const {
  // A band is one run of interleaved rows.
  for (const plan::Value& value : program().values) {
    if (is_encoded(value.element.format)) return std::string(to_string(value.element.format));
  }
  if (std::ranges::count(program().outcomes, Layout::planar, &plan::Outcome::layout) > 0) return "channels_first";
  const std::optional<plan::ValueId> stage = plan::band_obstacle(program());
  return stage ? program()[*stage].label : "";
}

Rows Bands::footprint(int input, Rows band) const {
  const std::vector<plan::Value>& values = program().values;
  std::vector<Rows> rows(values.size());
  for (std::size_t id = 0; id < values.size(); ++id) {
    if (values[id].sink) rows[id] = band;
  }
  plan::spread_rows(call_, 0, rows, [](plan::ValueId) { return false; });
  for (std::size_t id = 0; id < values.size(); ++id) {
    const auto& source = values[id].source;
    if (source && source->index == input) return rows[id];
  }
  return {};
}

Rows Bands::input_rows(int input, Rows band) const {
  return {footprint(input, {band.begin, outputs_.front().rows()}).begin, footprint(input, {0, band.end}).end};
}

void Bands::run(Rows band, std::span<const ConstView> inputs, std::span<const View> outputs, int threads) const {
  const os::DefaultFloatMode float_mode;
  plan::Call call = call_;
  call.band = band;
  call.threads = threads;
  const auto attach = [&](plan::ValueId id, const ConstView& part, std::int64_t first_row) {
    call.surfaces[call.slot(id, 0)] = {const_cast<std::byte*>(part.row(-first_row)), part.stride()};
  };
  for (plan::ValueId id = 0; id < program().count(); ++id) {
    if (const auto& source = program()[id].source) {
      attach(id, inputs[static_cast<std::size_t>(source->index)], input_rows(source->index, band).begin);
    }
    if (const auto& sink = program()[id].sink) attach(id, outputs[static_cast<std::size_t>(sink->index)], band.begin);
  }
  plan_->run(call, std::nullopt);
}

}  // namespace pixlane::runtime
