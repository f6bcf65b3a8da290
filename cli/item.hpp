// One frame of each input on its way through a pass, and what becomes of its error.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/frames.hpp"
#include "cli/outputs.hpp"

namespace pixlane::cli {

struct Item {
  Origin origin;
  std::vector<Operand> slots;
  /// Absent for an output that has been written in bands.
  std::vector<std::optional<Image>> results;
  /// Files of its own, which are complete and wait for the frame's other outputs.
  std::vector<std::pair<const Destination*, std::unique_ptr<io::Writer>>> finished;
  std::exception_ptr error;
  /// One of its inputs is a file of several frames.
  bool from_stack = false;
};

/// The message for an item's error. Errors that end the whole job are thrown again.
std::string message_of(const Item& item);

/// Whether the item's error is that a stream ended within this frame, so that the frames before it are all there are.
bool ends_a_stream(const Item& item);

/// Does `action` unless the item has failed, and keeps its error.
template <class Action>
void attempt(Item& item, Action action) {
  try {
    if (!item.error) action();
  } catch (const Error&) {
    item.error = std::current_exception();
    item.finished.clear();
  }
}

}  // namespace pixlane::cli
