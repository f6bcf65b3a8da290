// What every function of the C interface does at its edge: it checks pointers and the sizes of structs, and turns
// exceptions into a status and a message.
#pragma once

#include <pixlane/pixlane.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>

#include "core/fail.hpp"

namespace pixlane::c {

/// A C function that was given to pixlane_define has failed. It is no Error, which `auto` would take for the GPU's.
struct FunctionFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How often pixlane_last_error has changed.
std::int64_t failures_of_this_thread();

/// Keeps the message of the exception that is being handled, and gives its status.
pixlane_status status_of_exception() noexcept;

template <class Body>
pixlane_status guarded(const Body& body) noexcept {
  try {
    body();
    return PIXLANE_OK;
  } catch (...) {
    return status_of_exception();
  }
}

/// `what` is the parameter's name.
template <class T>
T* required(T* pointer, std::string_view what) {
  if (pointer == nullptr) fail("{} is a null pointer", what);
  return pointer;
}

/// Sets `*handle` to a new one that holds what `make` gives, or to null if that throws.
template <class Handle, class Make>
pixlane_status create(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    *required(handle, "the place for the result") = nullptr;
    *handle = std::make_unique<Handle>(make()).release();
  });
}

/// The size of a struct in its first release. One that gains members needs a specialisation, which keeps it.
template <class Struct>
inline constexpr std::size_t first_size = sizeof(Struct);

/// Refuses a `struct_size` that no release has had or will have.
void check_struct_size(std::size_t size, std::size_t least, std::string_view what);
/// Refuses a later release's struct in which a member past the `known` bytes is set.
void check_unknown_members(const std::byte* given, std::size_t size, std::size_t known, std::string_view what);

/// Element `index` of the caller's array, whose structs may be those of an earlier or a later release.
template <class Struct>
Struct struct_at(const Struct* array, std::size_t index, std::string_view what) {
  const std::size_t size = required(array, what)->struct_size;
  check_struct_size(size, first_size<Struct>, what);
  const std::byte* given = reinterpret_cast<const std::byte*>(array) + index * size;
  Struct own{};
  std::memcpy(&own, given, std::min(size, sizeof own));
  if (own.struct_size != size)
    fail("{}: struct_size is {} in element {}, but {} in the first", what, own.struct_size, index, size);
  check_unknown_members(given, size, sizeof own, what);
  return own;
}

/// The caller's options, or all their defaults for null.
template <class Struct>
Struct options_at(const Struct* options) {
  return options != nullptr ? struct_at(options, 0, "options") : Struct{};
}

/// Fills in the caller's struct, as far as its release goes.
template <class Struct>
void store(Struct value, Struct* to, std::string_view what) {
  value.struct_size = required(to, what)->struct_size;
  check_struct_size(value.struct_size, first_size<Struct>, what);
  std::memset(to, 0, value.struct_size);
  std::memcpy(to, &value, std::min(value.struct_size, sizeof value));
}

/// The enumerator of `Enum` for a constant of the header, which count alike from 0 to `last`.
template <class Enum>
Enum enum_of(std::int32_t constant, Enum last, std::string_view what) {
  if (constant < 0 || constant > static_cast<std::int32_t>(last)) fail("{} is not a {}", constant, what);
  return static_cast<Enum>(constant);
}

}  // namespace pixlane::c
