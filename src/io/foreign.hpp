// The formats that people have and pixlane does not read, so that an error can name them and a way to convert them.
#pragma once

#include "io/source.hpp"

namespace pixlane::io {

/// For a file at its start, which no codec has recognised.
[[noreturn]] void refuse_foreign_file(Source& source);

}  // namespace pixlane::io
