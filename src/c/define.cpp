// pixlane_define, which wraps C functions as those of a Definition.
#include <array>
#include <pixlane/define.hpp>

#include "c/boundary.hpp"
#include "c/views.hpp"
#include "ops/defined.hpp"

using namespace pixlane;

namespace {

BandFunction band_function(const std::string& name, pixlane_band_function function, void* user_data) {
  if (function == nullptr) return {};
  return [=](const Band& band) {
    std::array<pixlane_view, ops::max_defined_inputs> views{};
    std::array<const pixlane_view*, ops::max_defined_inputs> inputs{};
    for (size_t i = 0; i < band.inputs.size(); ++i) inputs[i] = &(views[i] = c::described(band.inputs[i]));
    const pixlane_view out = c::described(band.out);
    const pixlane_band given{.struct_size = sizeof given,
                             .inputs = inputs.data(),
                             .input_count = band.inputs.size(),
                             .out = &out,
                             .x = band.x,
                             .y = band.y,
                             .image_width = band.image_width,
                             .image_height = band.image_height,
                             .stream = band.stream};
    const std::int64_t failures = c::failures_of_this_thread();
    const pixlane_status status = function(&given, user_data);
    if (status == PIXLANE_OK) return;
    if (c::failures_of_this_thread() == failures)
      fail<c::FunctionFailure>("{}: its function returned {}", name, status);
    fail<c::FunctionFailure>("{}: {}", name, pixlane_last_error());
  };
}

std::optional<Type> type_if_set(pixlane_type type) {
  return type != PIXLANE_TYPE_UNSPECIFIED ? std::optional(c::type_of(type)) : std::nullopt;
}

}  // namespace

pixlane_status pixlane_define(const char* name, const pixlane_definition* definition) {
  return c::guarded([&] {
    const std::string own_name = c::required(name, "name");
    const pixlane_definition own = c::struct_at(definition, 0, "definition");
    define(own_name, {.cpu = band_function(own_name, own.cpu, own.user_data),
                      .cuda = band_function(own_name, own.cuda, own.user_data),
                      .halo = own.halo,
                      .type = type_if_set(own.type),
                      .channels = own.channels,
                      .inputs = own.inputs != 0 ? own.inputs : 1,
                      .input_type = type_if_set(own.input_type),
                      .input_channels = own.input_channels});
  });
}
