#include "cli/item.hpp"

#include "core/fail.hpp"

namespace pixlane::cli {

std::string message_of(const Item& item) {
  try {
    std::rethrow_exception(item.error);
  } catch (const io::TooManyFrames& error) {
    fail<UsageError>("{}, or put {} in the name", error.what(), item.origin.frame > 0 ? "{index}" : "{stem}");
  } catch (const os::ClosedPipe&) {
    throw;
  } catch (const UsageError&) {
    throw;
  } catch (const DeviceError&) {
    throw;
  } catch (const IoError& error) {
    return error.what();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const bool names_a_file = io::codec_by_extension(message.substr(0, message.find(": "))) != nullptr;
    if (names_a_file || item.origin.path == "-") return error.what();
    return fmt::format("{}: {}", item.origin.path, message);
  }
}

bool ends_a_stream(const Item& item) {
  try {
    std::rethrow_exception(item.error);
  } catch (const io::CutOff&) {
    return item.origin.frame > 0 && io::codec_for(item.origin.format).is_stream;
  } catch (...) {
    return false;
  }
}

}  // namespace pixlane::cli
