// For calls that allocate their own results. They can give a table more room and run again, and can leave out the
// patches of a table's spare rows.
#pragma once

#include <cstdint>
#include <pixlane/pipeline.hpp>
#include <span>

namespace pixlane::runtime {

/// One try at such a call.
class RoomyCall {
 public:
  explicit RoomyCall(const Pipeline& pipeline);

  /// What to allocate for and to run. It has the room that earlier calls have needed. If its patches come from a table
  /// that is no output, that is one more, at the end.
  const Pipeline& pipeline() const { return roomy_; }
  /// As Pipeline::run. False if a table had too little room, which the next try has; the state is then as it was.
  /// Throws ArgumentError if the table has a limit.
  bool run(std::span<const Input> inputs, std::span<const Output> outputs, const RunOptions& options) const;
  /// As `run`, for outputs that have been written already.
  bool has_room(std::span<const Output> outputs, Stream stream) const;
  /// Whether the output is patches, of which some are for spare rows.
  bool has_spare_patches(Scope scope) const;
  /// Moves those of `patches` that are in use to its front, and gives their count.
  std::int64_t close_gaps(const View& patches, std::span<const Output> outputs, Stream stream) const;

 private:
  Pipeline original_;
  Pipeline roomy_;
};

/// Whether its calls may need a RoomyCall.
bool has_tables(const Pipeline& pipeline);

}  // namespace pixlane::runtime
