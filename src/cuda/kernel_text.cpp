#include "cuda/kernel_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "cuda/chain.hpp"
#include "cuda/nvrtc.hpp"

namespace pixlane::gpu {
namespace {

constexpr std::string_view name_characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

/// The file of each struct that is defined at the start of a line.
const std::map<std::string_view, std::string_view>& files_of_structs() {
  static const auto* const all = [] {
    auto* const files = new std::map<std::string_view, std::string_view>;
    constexpr std::string_view opening = "\nstruct ";
    for (const KernelFile& file : kernel_files()) {
      const std::string_view text = file.text;
      for (std::size_t at = text.find(opening); at != std::string_view::npos; at = text.find(opening, at)) {
        at += opening.size();
        if (text.substr(at).starts_with("alignas(")) at = text.find(") ", at) + 2;
        files->emplace(text.substr(at, text.find_first_not_of(name_characters, at) - at), file.name);
      }
    }
    return files;
  }();
  return *all;
}

}  // namespace

std::string kernel_text(const KernelParts& parts) {
  std::set<std::string_view> headers;
  for (const std::string_view code : {parts.type, parts.definitions}) {
    for (std::size_t at = 0; at < code.size();) {
      const std::size_t end = std::min(code.find_first_not_of(name_characters, at), code.size());
      if (const auto found = files_of_structs().find(code.substr(at, end - at)); found != files_of_structs().end())
        headers.insert(found->second);
      at = end + 1;
    }
  }
  std::string text = fmt::format(
      "#define PIXLANE_LEVEL {}\n#define PIXLANE_NAME {}\n#define PIXLANE_KERNEL {}\n#define PIXLANE_BYTES {}\n#define "
      "PIXLANE_BOUNDS {}{}\n",
      parts.level, parts.name, parts.type, parts.argument_bytes, parts.threads,
      parts.blocks_at_once > 0 ? fmt::format(", {}", parts.blocks_at_once) : "");
  text += fmt::format("#define PIXLANE_LISTED {:d}\n#define PIXLANE_PATCHES {:d}\n#define PIXLANE_OWN_WORDS {}\n",
                      !parts.own_words.empty(), parts.has_patches, fmt::join(parts.own_words, ", "));
  for (const std::string_view header : headers) text += fmt::format("#include \"{}\"\n", header);
  if (!parts.definitions.empty()) text += fmt::format("namespace pixlane::kernels {{\n{}}}\n", parts.definitions);
  return text + "#include \"entry.cuh\"\n";
}

}  // namespace pixlane::gpu
