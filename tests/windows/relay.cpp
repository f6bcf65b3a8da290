// Under Wine, runs the host's program of the same name as this one, such as ffmpeg. Wine would start that itself, but
// without pipes or an exit status. Input and output go through files, so nothing comes out before the program's end.
#include <algorithm>
#include <filesystem>

#include "os/files.hpp"
#include "os/library.hpp"
#include "os/windows/win32.hpp"

namespace {

using namespace pixlane;

/// Turns "C:\a", or ffmpeg's "file:C:\a", into the host's path. Other words stay as they are.
std::string for_host(const std::string& word) {
  if (word.starts_with("file:")) return "file:" + for_host(word.substr(5));
  if (word.find(":\\") != 1) return word;
  static const auto convert = os::Library("kernel32.dll").find<char* (*)(const wchar_t*)>("wine_get_unix_file_name");
  return convert(os::to_utf16(word).c_str());
}

}  // namespace

int wmain(int argc, wchar_t** argv) {
  std::vector<std::string> words{std::filesystem::path(argv[0]).stem().string()};
  for (int i = 1; i < argc; ++i) words.push_back(for_host(os::to_utf8(argv[i])));
  const os::File input = os::File::scratch("input");
  const os::File output = os::File::scratch("output");
  const os::File errors = os::File::scratch("errors");
  // pixlane keeps ffmpeg's input open even where it has nothing to send.
  const auto names_input = [](const std::string& a, const std::string& b) {
    return a == "-i" && (b == "-" || b == "pipe:0");
  };
  if (!words[0].starts_with("ff") || std::ranges::adjacent_find(words, names_input) != words.end())
    os::File::standard_input().copy_to(input);

  words.insert(words.begin(), {"/bin/sh", "-c", R"(exec <"$0" >"$1" 2>"$2"; shift 2; exec "$@")",
                               for_host(input.path()), for_host(output.path()), for_host(errors.path())});
  std::vector<const char*> line;
  for (const std::string& word : words) line.push_back(word.c_str());
  line.push_back(nullptr);
  const int status =
      os::Library("ntdll.dll").find<int (*)(const char* const*, int)>("__wine_unix_spawnvp")(line.data(), TRUE);
  errors.copy_to({GetStdHandle(STD_ERROR_HANDLE), "standard error"});
  output.copy_to(os::File::standard_output());
  return status;
}
