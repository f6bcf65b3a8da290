// Writes values to one file: checks that the format can hold them, and puts them in the form that its encoder takes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <pixlane/io.hpp>
#include <set>
#include <string>
#include <vector>

#include "io/codec.hpp"

namespace pixlane::io {

/// The bytes in a band. Larger bands cost fewer system calls and compress better; smaller ones stay in cache.
inline constexpr std::int64_t band_bytes = 1 << 20;

/// A second frame for a format that holds one.
class TooManyFrames : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// The format that `options` or the extension name. Throws ArgumentError if there is none, or an option is wrong.
const Codec& codec_to_write(const std::string& path, const WriteOptions& options);

/// The file is opened with its first frame, and takes its name only on `commit`.
class Writer {
 public:
  /// `goes_on` is as for a Sink.
  Writer(std::string path, WriteOptions options, std::function<bool()> goes_on = {});

  const std::string& path() const { return path_; }
  /// For the frames from now on.
  void set_provenance(Provenance provenance) { provenance_ = std::move(provenance); }
  /// The names of what its frames' inputs had, and the file does not.
  const std::set<std::string>& lost() const { return lost_; }

  /// A whole image or array. The patches of an array are frames, or tiles of one picture where the format holds one.
  void write(const ConstView& value);

  /// Whether a value of this kind can go band by band, through the next four.
  bool takes_bands(const Spec& spec) const { return spec.kind() == Kind::image || codec_.holds_arrays; }
  void begin_frame(const Spec& spec);
  /// Several threads may pack at once. `rows` must last until the band is written.
  void pack(const ConstView& rows, std::int64_t y, Band& band) const;
  void write(const Band& band) { encoder_->write(band); }
  void end_frame() { encoder_->end_frame(); }

  /// Does all that can fail for lack of space, so that several files can then appear together.
  void finish();
  void commit() { sink_->commit(); }

 private:
  void check(const Spec& spec) const;
  void write_frame(const ConstView& frame);

  std::string path_;
  WriteOptions options_;
  const Codec& codec_;
  std::function<bool()> goes_on_;
  Provenance provenance_;
  std::set<std::string> lost_;
  std::optional<Sink> sink_;
  std::unique_ptr<Encoder> encoder_;
  std::optional<Spec> first_;
  std::vector<Image> tiles_;
};

}  // namespace pixlane::io
