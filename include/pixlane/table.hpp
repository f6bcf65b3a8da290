// Tables whose length is only known after the run, such as that of `components`.
#pragma once

#include <pixlane/device.hpp>
#include <pixlane/export.hpp>
#include <pixlane/view.hpp>

namespace pixlane {

/// The rows in use of a table that `Pipeline::run` has written. Their first column is a count, and the rows after them
/// are zero. For device memory it waits for `stream`. Throws ArgumentError, with the rows needed, if there was no room
/// for all; the table's first cell then holds minus that number, and the rest are zero. The tables of patches are one
/// array, which is checked in the same way and comes back whole.
PIXLANE_API View trimmed(const View& table, Stream stream = nullptr);

}  // namespace pixlane
