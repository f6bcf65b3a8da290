// The values that a call gives to the pipeline's `param`s. docs/changing-values.md describes them.
#pragma once

#include <initializer_list>
#include <pixlane/describe.hpp>
#include <pixlane/export.hpp>
#include <pixlane/view.hpp>
#include <string>
#include <vector>

namespace pixlane {

/// One `param` in one call: a number, a list or rows. With `per=frame` or `per=box`, a first axis counts those.
class PIXLANE_API Param {
 public:
  /// These copy the numbers.
  Param(std::string name, double number);
  Param(std::string name, const std::vector<double>& list);
  Param(std::string name, std::initializer_list<double> list) : Param(std::move(name), std::vector<double>(list)) {}
  Param(std::string name, const Matrix& rows);
  /// Borrows an array in host or device memory, of any type but `f16`. Each frame's or box's numbers have no gaps.
  Param(std::string name, const ConstView& array);

  const std::string& name() const { return name_; }
  const ConstView& values() const { return values_; }
  bool is_borrowed() const { return owner_ == nullptr; }

 private:
  std::string name_;
  ConstView values_;
  std::shared_ptr<const void> owner_;
};

}  // namespace pixlane
