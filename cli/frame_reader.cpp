#include "cli/frame_reader.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixlane::cli {

std::vector<Slot> FrameReader::streams_of(std::vector<Slot> slots) const {
  std::erase_if(slots, [&](Slot slot) { return slot >= feeds_.size() || feeds_[slot].files().empty(); });
  const bool any_batch =
      std::ranges::any_of(feeds_, [](const Feed& feed) { return !feed.files().empty() && !feed.has_one_frame(); });
  if (any_batch) std::erase_if(slots, [&](Slot slot) { return feeds_[slot].has_one_frame(); });
  std::ranges::sort(slots);
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  return slots;
}

void FrameReader::begin_pass(const std::vector<Slot>& slots, int most_frames) {
  streams_ = streams_of(slots);
  for (const Slot slot : slots) {
    if (slot >= feeds_.size() || known_[slot].image.owner()) continue;
    feeds_[slot].rewind();
    if (std::ranges::count(streams_, slot) > 0) continue;
    Feed::Entry entry = feeds_[slot].next().value();
    if (entry.error) std::rethrow_exception(entry.error);
    known_[slot].image = entry.operand.load();
  }
  const Feed* const lead = streams_.empty() ? nullptr : &feeds_[streams_[0]];
  // A frame of a pipe or of a stack can be read in bands only if the next one waits for it.
  const auto is_huge = [&](const Spec& spec) {
    return spec.bytes() > huge_frame_bytes ||
           (spec.bytes() > 0 && spec.rows() * spec.shape().width > settings_.read.max_pixels);
  };
  const bool one_at_a_time = lead == nullptr || lead->has_one_frame() || is_huge(lead->first_spec());
  frames_at_once_ = one_at_a_time ? 1 : std::min(settings_.threads(), most_frames);
  taken_ = 0;
  lost_frames_ = false;
  const io::Clip* const clip =
      lead != nullptr && lead->files().size() == 1 ? lead->first_origin().provenance.clip.get() : nullptr;
  report_.begin(lead != nullptr ? lead->files().size() : 0, clip != nullptr ? clip->frames : 0);
}

bool FrameReader::take(Item& item) {
  const Report::Timer timer(report_, Phase::read);
  item = {feeds_[0].first_origin(), known_, {}, {}, nullptr};
  if (streams_.empty()) {
    item.origin.last = true;
    return taken_++ == 0;
  }
  if (lost_frames_ && (streams_.size() > 1 || counts_frames_)) return false;
  std::optional<Slot> ended;
  std::optional<Slot> goes_on;
  for (const Slot slot : streams_) {
    if (lost_frames_) feeds_[slot].drop_file();
    std::optional<Feed::Entry> entry = feeds_[slot].next();
    (entry ? goes_on : ended) = slot;
    if (!entry) continue;
    if (slot == streams_[0]) item.origin = entry->origin;
    if (!item.error) item.error = entry->error;
    item.from_stack = item.from_stack || entry->origin.frame > 0 || !entry->origin.last;
    item.slots[slot] = std::move(entry->operand);
    // The next frame of the same file may be wanted before this one's turn comes.
    if (entry->origin.last || frames_at_once_ == 1) continue;
    try {
      item.slots[slot].load();
    } catch (const Error&) {
      item.error = std::current_exception();
    }
  }
  lost_frames_ = item.error && item.from_stack;
  if (ended && goes_on)
    fail("in{} has {} frame(s), and in{} has more; give as many, or one image", *ended, taken_, *goes_on);
  taken_ += goes_on ? 1 : 0;
  return goes_on.has_value();
}

void FrameReader::report_error(const Item& item, bool needs_all_frames) {
  const std::string message = message_of(item);
  if (needs_all_frames && !ends_a_stream(item)) throw Error(message);
  report_.error(message);
  // Its rows may be half read.
  if (frames_at_once_ == 1) lost_frames_ = item.from_stack;
}

}  // namespace pixlane::cli
