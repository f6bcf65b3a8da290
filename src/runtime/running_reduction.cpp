#include "runtime/running_reduction.hpp"

#include "plan/checks.hpp"

namespace pixlane::runtime {

RunningReduction::RunningReduction(const graph::NodeData& reduction, const Spec& frame, int threads)
    : threads_(threads), label_(reduction.op->info.name) {
  const auto [height, width, channels] = frame.shape();
  const graph::Element element{frame.kind(), frame.type(), frame.format(), static_cast<int>(channels)};
  plan::check_operand(*reduction.op, element);
  form_ = ops::running_form(reduction, element);
  for (const ops::RunningForm::Total& total : form_.totals) {
    const Spec spec = graph::spec_of(total.start->output, {height, width});
    totals_.push_back({spec, total_bytes_, pipeline_of(total.start, 1),
                       total.step ? std::optional(pipeline_of(total.step, 1 + form_.totals.size())) : std::nullopt});
    total_bytes_ += spec.bytes();
  }
}

Pipeline RunningReduction::pipeline_of(const ops::RunningForm::Stage& stage, std::size_t inputs) const {
  std::vector<Node> nodes;
  while (nodes.size() < inputs) nodes.push_back(input(static_cast<int>(nodes.size())));
  // A GPU would move the totals there and back for every frame.
  return Pipeline(graph::stage_node(stage, std::move(nodes), label_), {.device = cpu(), .threads = threads_});
}

std::vector<View> RunningReduction::views_of(std::byte* totals) const {
  std::vector<View> views;
  views.reserve(totals_.size());
  for (const Total& total : totals_) views.emplace_back(totals + total.offset, total.spec, packed, Memory::pageable);
  return views;
}

void RunningReduction::add(const ConstView& frame, std::byte* totals, bool is_first) const {
  const std::vector<View> views = views_of(totals);
  std::vector<Input> inputs{frame};
  inputs.insert(inputs.end(), views.begin(), views.end());
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (is_first) {
      totals_[i].start.run({frame}, {views[i]});
    } else if (const std::optional<Pipeline>& step = totals_[i].step) {
      step->run(inputs, {views[i]});
    }
  }
}

Image RunningReduction::result(std::byte* totals, std::int64_t frames) const {
  const std::vector<View> views = views_of(totals);
  const ops::RunningForm::Stage finish = form_.finish(frames);
  Image out(graph::spec_of(finish->output, {views[0].height(), views[0].width()}));
  pipeline_of(finish, views.size()).run(std::vector<Input>(views.begin(), views.end()), {out});
  return out;
}

}  // namespace pixlane::runtime
