// The GStreamer element `pixlane`: its properties, and the calls that GstBaseTransform makes. docs/gstreamer.md is its
// manual.
#include <gst/base/gstbasetransform.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <pixlane/memory.hpp>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "filter.hpp"
#include "pinned_pool.hpp"

namespace pixlane::gstreamer {
namespace {

enum class Property : guint { pipeline = 1, params, device, threads };

struct Properties {
  std::string pipeline = "in";
  std::string params;
  std::string device = "auto";
  int threads = 0;
};

struct ElementState {
  /// For the next three, which the application's threads use too.
  std::mutex mutex;
  Properties properties;
  bool has_new_params = false;
  /// Null until the element has started.
  std::shared_ptr<Filter> filter;

  Device device;
  std::vector<Param> params;
  std::optional<FrameLayout> input;
  std::optional<FrameLayout> output;
};

struct Element {
  GstBaseTransform base;
  ElementState* state;
};

GstBaseTransformClass* parent_class = nullptr;
GstDebugCategory* debug_log = nullptr;

ElementState& state_of(void* element) { return *static_cast<Element*>(element)->state; }

std::shared_ptr<Filter> filter_of(void* element) {
  const std::lock_guard lock(state_of(element).mutex);
  return state_of(element).filter;
}

/// No exception may pass through GStreamer, so each becomes an error on the bus. False if there was one.
template <class Action>
gboolean reporting(GstBaseTransform* element, Action action) {
  try {
    action();
    return TRUE;
  } catch (const std::exception& error) {
    GST_ELEMENT_ERROR(element, STREAM, FAILED, ("%s", error.what()), (nullptr));
    return FALSE;
  }
}

std::string* text_property(Properties& properties, guint id) {
  const std::array texts{&properties.pipeline, &properties.params, &properties.device};
  return id <= texts.size() ? texts[id - 1] : nullptr;
}

void set_property(GObject* element, guint id, const GValue* value, GParamSpec* /*spec*/) {
  ElementState& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  if (std::string* text = text_property(state.properties, id)) {
    *text = g_value_get_string(value) != nullptr ? g_value_get_string(value) : "";
  } else {
    state.properties.threads = g_value_get_int(value);
  }
  state.has_new_params |= Property{id} == Property::params;
}

void get_property(GObject* element, guint id, GValue* value, GParamSpec* /*spec*/) {
  ElementState& state = state_of(element);
  const std::lock_guard lock(state.mutex);
  const std::string* const text = text_property(state.properties, id);
  text != nullptr ? g_value_set_string(value, text->c_str()) : g_value_set_int(value, state.properties.threads);
}

gboolean start(GstBaseTransform* element) {
  ElementState& state = state_of(element);
  return reporting(element, [&] {
    const std::lock_guard lock(state.mutex);
    state.device = parse_device(state.properties.device);
    state.params = parse_params(state.properties.params);
    state.has_new_params = false;
    const Options options{.device = state.device, .threads = state.properties.threads};
    state.filter = std::make_shared<Filter>(Pipeline::parse(state.properties.pipeline, options), state.params);
  });
}

gboolean stop(GstBaseTransform* element) {
  const std::lock_guard lock(state_of(element).mutex);
  state_of(element).filter.reset();
  return TRUE;
}

/// It agrees to anything before it has started, and if it takes none of the formats on offer. `start` and `set_caps`
/// then give the reason, where GStreamer would only say "not negotiated".
GstCaps* transform_caps(GstBaseTransform* element, GstPadDirection side, GstCaps* caps, GstCaps* wanted) {
  Caps other = all_caps();
  const std::shared_ptr<Filter> filter = filter_of(element);
  const GstCaps* const offered = side == GST_PAD_SINK ? caps : wanted;
  if (filter && gst_caps_is_any(caps) == 0 && (offered == nullptr || filter->takes_any_of(offered)))
    reporting(element, [&] { other = side == GST_PAD_SINK ? filter->outputs_for(caps) : filter->inputs_for(caps); });
  return wanted != nullptr ? gst_caps_intersect_full(wanted, other.get(), GST_CAPS_INTERSECT_FIRST) : other.release();
}

gboolean set_caps(GstBaseTransform* element, GstCaps* input, GstCaps* output) {
  ElementState& state = state_of(element);
  return reporting(element, [&] {
    const std::shared_ptr<Filter> filter = filter_of(element);
    filter->set_input(state.input.emplace(input));
    state.output.emplace(output);
    gst_base_transform_set_passthrough(element, static_cast<gboolean>(filter->only_measures()));
  });
}

gboolean transform_size(GstBaseTransform* element, GstPadDirection /*side*/, GstCaps* /*caps*/, gsize /*size*/,
                        GstCaps* other, gsize* other_size) {
  return reporting(element, [&] { *other_size = FrameLayout(other).info.size; });
}

gboolean propose_allocation(GstBaseTransform* element, GstQuery* downstream, GstQuery* query) {
  // Where frames pass through, the elements after this one must be able to read them too, so they answer.
  const bool is_answered = parent_class->propose_allocation(element, downstream, query) != 0;
  if (downstream != nullptr) gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  // Frames that are still to be cropped would be measured whole.
  if (guint index = 0; gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, &index) != 0)
    gst_query_remove_nth_allocation_meta(query, index);
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (caps == nullptr || gst_query_get_n_allocation_pools(query) > 0) return static_cast<gboolean>(is_answered);
  return reporting(element,
                   [&] { offer_pinned_pool(query, caps, FrameLayout(caps).info.size, state_of(element).device); });
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  const bool starts_anew =
      GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP || GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START;
  if (const std::shared_ptr<Filter> filter = filter_of(element); filter && starts_anew)
    reporting(element, [&] { filter->forget_frames(); });
  return parent_class->sink_event(element, event);
}

/// A GstValueArray of `count` values of `type`, each of which `set` fills.
template <class Set>
GValue array_value(std::int64_t count, GType type, Set set) {
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, static_cast<guint>(count));
  for (std::int64_t i = 0; i < count; ++i) {
    GValue item = G_VALUE_INIT;
    if (type != G_TYPE_INVALID) g_value_init(&item, type);
    set(item, i);
    gst_value_array_append_and_take_value(&array, &item);
  }
  return array;
}

double number_at(const Image& values, std::int64_t index) {
  if (values.type() == f64) return values.row<double>(0)[index];
  if (values.type() == f32) return values.row<float>(0)[index];
  if (values.type() != u32) fail<TypeError>("the element cannot post {}", to_string(values.spec()));
  return values.row<std::uint32_t>(0)[index];
}

void post(GstBaseTransform* element, GstBuffer* frame, const Table& table) {
  const Dims& dims = table.values.spec().dims();
  const std::int64_t width = dims[dims.rank() - 1];
  const std::int64_t height = width > 0 ? table.values.spec().bytes() / size_of(table.values.type()) / width : 0;
  GValue rows = array_value(height, G_TYPE_INVALID, [&](GValue& row, std::int64_t y) {
    row = array_value(width, G_TYPE_DOUBLE, [&](GValue& cell, std::int64_t x) {
      g_value_set_double(&cell, number_at(table.values, y * width + x));
    });
  });
  GValue columns = array_value(std::ssize(table.columns), G_TYPE_STRING, [&](GValue& name, std::int64_t i) {
    g_value_set_string(&name, std::string(table.columns.data()[i]).c_str());
  });
  const GstClockTime time = GST_BUFFER_PTS(frame);
  const GstSegment& segment = element->segment;
  GstStructure* const fields = gst_structure_new(
      "pixlane", "output", G_TYPE_INT, table.output, "timestamp", G_TYPE_UINT64, time, "running-time", G_TYPE_UINT64,
      segment.format == GST_FORMAT_TIME ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, time)
                                        : GST_CLOCK_TIME_NONE,
      nullptr);
  gst_structure_take_value(fields, "columns", &columns);
  gst_structure_take_value(fields, "rows", &rows);
  gst_element_post_message(&element->element, gst_message_new_element(&element->element.object, fields));
}

/// Wrong params that come while it plays must not stop a camera, so the earlier ones stay.
std::vector<Table> run_with_newest_params(GstBaseTransform* element, const ConstView& frame, const View& out) {
  ElementState& state = state_of(element);
  std::unique_lock lock(state.mutex);
  const std::shared_ptr<Filter> filter = state.filter;
  const std::optional<std::string> text =
      std::exchange(state.has_new_params, false) ? std::optional(state.properties.params) : std::nullopt;
  lock.unlock();
  if (!text) return filter->run(frame, out, state.params);
  std::string cause;
  try {
    std::vector<Param> params = parse_params(*text);
    for (const Param& earlier : state.params) {
      const auto replaces = [&](const Param& param) { return lower_case(param.name()) == lower_case(earlier.name()); };
      if (std::ranges::none_of(params, replaces)) params.push_back(earlier);
    }
    std::vector<Table> tables = filter->run(frame, out, params);
    state.params = std::move(params);
    return tables;
  } catch (const ArgumentError& error) {
    cause = error.what();
  } catch (const TypeError& error) {
    cause = error.what();
  }
  GST_ELEMENT_WARNING(element, STREAM, FAILED, ("the params stay as they were: %s", cause.c_str()), (nullptr));
  return filter->run(frame, out, state.params);
}

/// `output` is null where frames pass through.
GstFlowReturn transform(GstBaseTransform* element, GstBuffer* input, GstBuffer* output) {
  const ElementState& state = state_of(element);
  const gboolean succeeded = reporting(element, [&] {
    const MappedFrame from(input, state.input.value(), GST_MAP_READ);
    GST_CAT_DEBUG_OBJECT(debug_log, element, "a frame in %s memory",
                         memory_of(from.view().data()) == Memory::pinned ? "pinned" : "pageable");
    std::optional<MappedFrame> to;
    if (output != nullptr) to.emplace(output, state.output.value(), GST_MAP_WRITE);
    for (const Table& table : run_with_newest_params(element, from.view(), to ? to->view() : View()))
      post(element, input, table);
    if (to) to->clear_padding(state.output.value());
  });
  return succeeded != 0 ? GST_FLOW_OK : GST_FLOW_ERROR;
}

void add_properties(GObjectClass* object) {
  const Properties defaults;
  const auto flags = [](int when) {
    return static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | when);
  };
  const auto add = [&](Property id, GParamSpec* spec) {
    g_object_class_install_property(object, static_cast<guint>(id), spec);
  };
  add(Property::pipeline, g_param_spec_string("pipeline", "Pipeline", "Pipeline text, such as gray | canny(50, 150)",
                                              defaults.pipeline.c_str(), flags(GST_PARAM_MUTABLE_READY)));
  add(Property::params, g_param_spec_string("params", "Parameters",
                                            "Values for the pipeline's params, such as level=30; gains=[1, 1.2, 1]", "",
                                            flags(GST_PARAM_MUTABLE_PLAYING)));
  add(Property::device, g_param_spec_string("device", "Device", "auto, cpu, cuda or cuda:N", defaults.device.c_str(),
                                            flags(GST_PARAM_MUTABLE_READY)));
  add(Property::threads, g_param_spec_int("threads", "Threads", "At most this many; 0 is all cores", 0, 4096,
                                          defaults.threads, flags(GST_PARAM_MUTABLE_READY)));
}

void set_up_class(gpointer type, gpointer /*data*/) {
  parent_class = static_cast<GstBaseTransformClass*>(g_type_class_peek_parent(type));
  auto* const object = static_cast<GObjectClass*>(type);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = [](GObject* element) {
    delete &state_of(element);
    reinterpret_cast<GObjectClass*>(parent_class)->finalize(element);
  };
  add_properties(object);

  auto* const element = static_cast<GstElementClass*>(type);
  gst_element_class_set_static_metadata(element, "pixlane", "Filter/Effect/Converter/Analyzer/Video",
                                        "Runs a fused image pipeline on SIMD threads or CUDA", "The pixlane project");
  gst_element_class_add_pad_template(element,
                                     gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, all_caps().get()));
  gst_element_class_add_pad_template(element,
                                     gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, all_caps().get()));

  auto* const base = static_cast<GstBaseTransformClass*>(type);
  base->start = start;
  base->stop = stop;
  base->transform_caps = transform_caps;
  base->set_caps = set_caps;
  base->transform_size = transform_size;
  base->propose_allocation = propose_allocation;
  base->sink_event = sink_event;
  base->transform = transform;
  base->transform_ip = [](GstBaseTransform* self, GstBuffer* frame) { return transform(self, frame, nullptr); };
}

gboolean register_element(GstPlugin* plugin) {
  GST_DEBUG_CATEGORY_INIT(debug_log, "pixlane", 0, "pixlane");
  const GInstanceInitFunc set_up = [](GTypeInstance* element, gpointer) {
    reinterpret_cast<Element*>(element)->state = new ElementState;
  };
  static const GType type =
      g_type_register_static_simple(GST_TYPE_BASE_TRANSFORM, "GstPixlane", sizeof(GstBaseTransformClass), set_up_class,
                                    sizeof(Element), set_up, GTypeFlags{});
  return gst_element_register(plugin, "pixlane", GST_RANK_NONE, type);
}

}  // namespace
}  // namespace pixlane::gstreamer

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, pixlane, "Fused image pipelines",
                  pixlane::gstreamer::register_element, PIXLANE_VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
