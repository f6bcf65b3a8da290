// The values of --set.
#pragma once

#include <algorithm>
#include <cstdint>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

#include "cli/settings.hpp"

namespace pixlane::cli {

/// `values`, in host memory that the result owns, as an array of `dims`.
Image array_of(const Matrix& values, const Dims& dims);

class SetParams {
 public:
  SetParams() = default;
  /// Throws UsageError for an unknown or a missing param. `paths` gets the files that it reads.
  SetParams(const Settings& settings, const Pipeline& pipeline, std::vector<std::string>& paths);

  /// The pipeline with the values that are `per=call` as its defaults.
  Pipeline applied_to(const Pipeline& pipeline) const;
  /// The others that `part` has, for one frame. They borrow from this object.
  std::vector<Param> of_frame(const Pipeline& part, std::int64_t index) const;
  /// The same for a call on the first `frames` frames.
  std::vector<Param> of_first_frames(std::int64_t frames) const;
  bool has_frames() const { return std::ranges::count(listed_, Scope::frame, &Listed::per) > 0; }
  /// Throws if there are values for frames past the last.
  void check_frame_count(std::int64_t frames) const;

 private:
  /// The first axis of its values counts frames, or the boxes of each frame.
  struct Listed {
    std::string name;
    Scope per = Scope::frame;
    Image values;
  };

  static ConstView rows_of(const Listed& param, std::int64_t first, std::int64_t count);

  std::vector<Param> for_all_;
  std::vector<Listed> listed_;
};

}  // namespace pixlane::cli
