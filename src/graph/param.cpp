#include <pixlane/param.hpp>

#include "core/fail.hpp"

namespace pixlane {

Param::Param(std::string name, double number) : Param(std::move(name), std::vector{number}) {}

Param::Param(std::string name, const std::vector<double>& list) : name_(std::move(name)) {
  const auto numbers = std::make_shared<std::vector<double>>(list);
  values_ = ConstView(numbers->data(), Spec::array({std::ssize(list)}, f64), packed, Memory::pageable);
  owner_ = numbers;
}

Param::Param(std::string name, const Matrix& rows) : name_(std::move(name)) {
  const auto numbers = std::make_shared<std::vector<double>>();
  for (const std::vector<double>& row : rows) {
    if (row.size() != rows[0].size()) fail("the rows of param {} must be equally long", name_);
    numbers->insert(numbers->end(), row.begin(), row.end());
  }
  values_ = ConstView(numbers->data(), Spec::array({std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0])}, f64),
                      packed, Memory::pageable);
  owner_ = numbers;
}

Param::Param(std::string name, const ConstView& array) : name_(std::move(name)), values_(array) {}

}  // namespace pixlane
