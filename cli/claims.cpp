#include "cli/claims.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/inputs.hpp"
#include "cli/settings.hpp"
#include "core/fail.hpp"
#include "io/codec.hpp"

namespace pixlane::cli {
namespace {

using Each = PathPattern::Each;

std::string resolved(const std::string& path) { return path == "-" ? path : os::resolved_path(path); }

/// The same for all paths whose writes would replace one another.
std::string key_of(const std::string& path) { return os::comparable_name(resolved(path)); }

bool includes(const std::vector<std::size_t>& inputs, std::size_t input) {
  return std::ranges::count(inputs, input) > 0;
}

/// From the headers. A file that is damaged, or a pipe, counts as the frames that the job will at least try.
std::int64_t count_frames(const std::string& path, const ReadOptions& options) {
  std::int64_t frames = 1;
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_regular_file(path, ignored)) return frames;
  try {
    for (const auto decoder = io::open_decoder(path, options); decoder->next_frame();) ++frames;
    return frames;
  } catch (const Error&) {
    return frames;
  }
}

}  // namespace

void Claims::check(const Job& job) {
  const auto add = [&](Reading reading) {
    if (const auto id = os::regular_file_id(reading.path == "-" ? "/dev/stdin" : reading.path))
      readings_[*id].push_back(std::move(reading));
  };
  for (const std::string& path : job.texts) add({.path = path, .is_text = true});
  for (std::size_t input = 0; input < job.feeds.size(); ++input) {
    const std::vector<std::string>& files = job.feeds[input].files();
    file_counts_.push_back(files.size());
    for (std::size_t place = 0; place < files.size(); ++place) add({files[place], false, input, place});
  }
  lead_ = job.streams.empty() ? 0 : job.streams[0];

  for (const Output& output : job.outputs) {
    const PathPattern& pattern = *output.pattern;
    const std::size_t namer = output.once ? 0 : lead_;
    const std::vector<std::string>& files = job.feeds[namer].files();
    if (!includes(output.sources, namer) || (output.once && files.size() > 1)) foreign_.insert(&pattern);
    if (output.once && pattern.text().ends_with("{name}") && files.size() > 1) {
      fail<UsageError>("{}: this output is one image for all files, so it needs a name of its own", pattern.text());
    }
    const std::size_t count = output.once || pattern.each() == Each::job ? 1 : files.size();
    for (std::size_t i = 0; i < count; ++i)
      plan(pattern, {.path = files[i], .file = i, .index = static_cast<std::int64_t>(i)});
  }
  for (const Output& output : job.outputs) {
    output.pattern->each() == Each::job ? check_one_result(job, output) : check_each_frame(job, output);
  }
}

bool Claims::would_replace(const std::string& output, const std::vector<std::string>& read) {
  const std::optional<os::FileId> id = os::regular_file_id(resolved(output));
  return id && std::ranges::any_of(read, [&](const std::string& path) {
           return os::regular_file_id(path == "-" ? "/dev/stdin" : path) == id;
         });
}

const std::vector<Claims::Reading>& Claims::readings_of(const std::string& path) const {
  static const std::vector<Reading> none;
  // Where a folder is missing, "new/../a.png" is only found once it is resolved.
  const auto id = os::regular_file_id(path == "-" ? "/dev/stdout" : resolved(path));
  const auto found = id ? readings_.find(*id) : readings_.end();
  return found == readings_.end() ? none : found->second;
}

void Claims::plan(const PathPattern& pattern, const Origin& origin) {
  const std::string path = pattern.path(origin);
  const std::string key = key_of(path == "-" ? "/dev/stdout" : path);
  const auto [earlier, is_new] = planned_.emplace(key, Planned{&pattern, origin.path});
  if (is_new) return;
  if (earlier->second.input == origin.path) fail<UsageError>("two results would both be written to {}", path);
  fail<UsageError>("{} and {} would both be written to {}", earlier->second.input, origin.path, path);
}

void Claims::check_one_result(const Job& job, const Output& output) const {
  const std::string path = output.pattern->path({});
  const std::vector<Reading>& readings = readings_of(path);
  const auto is_own = [&](const Reading& reading) {
    if (!includes(output.sources, reading.input)) return false;
    // A stack of results is no successor to the one dark frame that went with all of them, nor to one of many.
    return output.once || reading.input == lead_ ||
           (includes(job.streams, reading.input) && file_counts_[reading.input] == 1);
  };
  if (readings.empty() || (!readings[0].is_text && std::ranges::any_of(readings, is_own))) return;
  fail<UsageError>("the output {} would replace the input {}", path, readings[0].path);
}

void Claims::check_each_frame(const Job& job, const Output& output) const {
  const PathPattern& pattern = *output.pattern;
  const Feed& feed = job.feeds[output.once ? 0 : lead_];
  const std::size_t files = output.once ? 1 : feed.files().size();
  if (pattern.each() > Each::file) {
    // Counting the frames opens every file, so it is done only if some name differs from an input's in numbers alone.
    std::set<std::string> forms;
    for (const auto& [id, readings] : readings_) {
      for (const Reading& reading : readings) {
        const std::filesystem::path path = reading.path;
        const std::string folder = resolved((path.parent_path() / ".").string());
        forms.insert(skeleton(key_of(reading.path)));
        forms.insert(skeleton(os::comparable_name(os::path_in(folder, path.filename().string()))));
      }
    }
    const auto is_near = [&](const std::string& file) {
      return forms.contains(skeleton(key_of(pattern.path({.path = file}))));
    };
    if (std::ranges::none_of(feed.files(), is_near)) return;
  }
  Origin origin;
  for (; origin.file < files; ++origin.file) {
    origin.path = feed.files()[origin.file];
    const std::int64_t frames =
        output.once || pattern.each() == Each::file ? 1 : count_frames(origin.path, feed.options());
    for (origin.frame = 0; origin.frame < frames; ++origin.frame, ++origin.index) {
      origin.last = origin.frame + 1 == frames;
      const std::int64_t boxes = pattern.each() == Each::box ? job.count_boxes(origin) : 1;
      for (std::int64_t box = 0; box < boxes; ++box) check_replaces_only_its_own(pattern, origin, box);
    }
  }
}

void Claims::check_replaces_only_its_own(const PathPattern& pattern, const Origin& origin, std::int64_t box) const {
  const std::string path = pattern.path(origin, box);
  const std::vector<Reading>& readings = readings_of(path);
  if (readings.empty()) return;
  // A folder's DNG reads as a TIFF, and would come back as a plain one.
  if (!io::extension_of(path).empty() && io::codec_by_extension(path) == nullptr && io::is_image_file(path)) {
    fail<UsageError>("a result would replace the input {}, whose format pixlane does not write", readings[0].path);
  }
  const bool is_whole_file =
      pattern.each() == Each::file || (pattern.each() == Each::frame && origin.frame == 0 && origin.last);
  const bool is_own = is_whole_file && !foreign_.contains(&pattern) &&
                      &readings_of(origin.path == "-" ? "/dev/stdin" : origin.path) == &readings;
  for (const Reading& reading : readings) {
    // An input of one file is read before any result is complete. A hard link keeps the old contents.
    const bool is_read_for_another =
        file_counts_[reading.input] > 1 && reading.place != origin.file && key_of(reading.path) == key_of(path);
    if (is_own && !reading.is_text && !is_read_for_another) continue;
    fail<UsageError>("{} result for {} would replace the input {}", is_whole_file ? "the" : "a", origin.path,
                     reading.path);
  }
}

void Claims::claim(const PathPattern& pattern, const Origin& origin, std::int64_t box) {
  if (pattern.each() <= Each::file) return;
  check_replaces_only_its_own(pattern, origin, box);
  const std::string path = pattern.path(origin, box);
  const std::string key = key_of(path);
  if (const auto other = planned_.find(key); other != planned_.end() && other->second.pattern != &pattern) {
    fail<UsageError>("two results would both be written to {}", path);
  }
  // An endless stream must not fill the set.
  if (pattern.is_unique()) return;
  const std::lock_guard lock(mutex_);
  if (!claimed_.insert(key).second)
    fail("{}: two frames would both be written here; add {{index}} to the name, apart from other numbers", path);
}

}  // namespace pixlane::cli
