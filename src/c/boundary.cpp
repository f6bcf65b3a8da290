#include "c/boundary.hpp"

#include <new>
#include <string>

namespace pixlane::c {
namespace {

/// Far more than any struct will have, so that one which was left uninitialised is likely to be refused.
constexpr std::size_t max_struct_size = 1024;

thread_local std::string last_message;
thread_local std::int64_t failure_count = 0;

pixlane_status failed(pixlane_status status, const char* message) noexcept {
  ++failure_count;
  try {
    last_message = message;
  } catch (const std::bad_alloc&) {
    last_message.clear();
  }
  return status;
}

}  // namespace

std::int64_t failures_of_this_thread() { return failure_count; }

pixlane_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const ParseError& error) {
    return failed(PIXLANE_ERROR_PARSE, error.what());
  } catch (const ArgumentError& error) {
    return failed(PIXLANE_ERROR_ARGUMENT, error.what());
  } catch (const TypeError& error) {
    return failed(PIXLANE_ERROR_TYPE, error.what());
  } catch (const IoError& error) {
    return failed(PIXLANE_ERROR_IO, error.what());
  } catch (const DeviceError& error) {
    return failed(PIXLANE_ERROR_DEVICE, error.what());
  } catch (const MemoryError& error) {
    return failed(PIXLANE_ERROR_MEMORY, error.what());
  } catch (const FunctionFailure& error) {
    return failed(PIXLANE_ERROR_FUNCTION, error.what());
  } catch (const std::bad_alloc&) {
    return failed(PIXLANE_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(PIXLANE_ERROR_INTERNAL, error.what());
  } catch (...) {
    return failed(PIXLANE_ERROR_INTERNAL, "an exception of an unknown type");
  }
}

void check_struct_size(std::size_t size, std::size_t least, std::string_view what) {
  if (size < least || size > max_struct_size || size % alignof(std::size_t) != 0)
    fail("{}: struct_size is {}; set it to the sizeof of the struct", what, size);
}

void check_unknown_members(const std::byte* given, std::size_t size, std::size_t known, std::string_view what) {
  if (std::any_of(given + std::min(known, size), given + size, [](std::byte each) { return each != std::byte{0}; }))
    fail("{}: a member is set that pixlane {} does not have", what, pixlane_version());
}

}  // namespace pixlane::c

const char* pixlane_last_error() { return pixlane::c::last_message.c_str(); }

pixlane_status pixlane_fail(const char* message) {
  return pixlane::c::failed(PIXLANE_ERROR_FUNCTION, message != nullptr ? message : "its function failed");
}
