// The numbers of a param in host memory, in whichever type the caller has them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <pixlane/spec.hpp>

namespace pixlane::graph {

struct Given {
  const std::byte* data = nullptr;
  Type type = f64;
  int rows = 1;
  int columns = 1;

  int count() const { return rows * columns; }
  double operator[](int index) const {
    return with_reader([&](const auto& read) { return read(index); });
  }
  template <class Predicate>
  bool all(const Predicate& holds) const {
    return with_reader([&](const auto& read) {
      bool each = true;
      for (int i = 0; i < count(); ++i) each &= holds(read(i));
      return each;
    });
  }

 private:
  template <class T>
  struct Reader {
    const std::byte* data;
    double operator()(int index) const {
      T number{};
      std::memcpy(&number, data + static_cast<std::size_t>(index) * sizeof(T), sizeof(T));
      return number;
    }
  };

  template <class Use>
  std::invoke_result_t<Use, Reader<double>> with_reader(const Use& use) const {
    if (type == f64) return use(Reader<double>{data});
    if (type == f32) return use(Reader<float>{data});
    if (size_of(type) == 1) return use(Reader<std::uint8_t>{data});
    if (size_of(type) == 2) return type == i16 ? use(Reader<std::int16_t>{data}) : use(Reader<std::uint16_t>{data});
    return type == i32 ? use(Reader<std::int32_t>{data}) : use(Reader<std::uint32_t>{data});
  }
};

}  // namespace pixlane::graph
