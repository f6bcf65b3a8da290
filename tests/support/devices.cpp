#include "support/devices.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "cpu/backend.hpp"
#include "support/system.hpp"

namespace pixlane::test {
namespace {

std::string running_test() {
  const testing::TestInfo& info = *testing::UnitTest::GetInstance()->current_test_info();
  return fmt::format("{}.{}", info.test_suite_name(), info.name());
}

class RegisteredTest : public testing::Test {
 public:
  RegisteredTest(Device device, std::function<void(Device, Random&)> body) : device_(device), body_(std::move(body)) {}

 private:
  void SetUp() override {
    if (device_ != cpu()) require_gpu();
  }
  void TestBody() override {
    Random random(running_test());
    body_(device_, random);
  }

  Device device_;
  std::function<void(Device, Random&)> body_;
};

}  // namespace

void require_gpu() {
  // A test must not pass on a general kernel that stands in for the one that it means.
  set_environment("PIXLANE_WAIT_FOR_KERNELS", "1");
  static const SystemInfo system = system_info();
  if (!system.gpus.empty()) return;
  const char* required = std::getenv("PIXLANE_REQUIRE_CUDA");
  if (required != nullptr && std::string_view(required) == "1") FAIL() << "no usable GPU: " << system.no_gpu_reason;
  GTEST_SKIP() << "skipped without a GPU: " << system.no_gpu_reason;
}

DeviceTest::DeviceTest() : random_(running_test()) {}

void DeviceTest::SetUp() {
  if (device() != cpu()) require_gpu();
}

void register_on_each_device(const std::string& suite, const std::string& name,
                             const std::function<void(Device, Random&)>& body) {
  for (const char* device : {"cpu", "cuda"}) {
    testing::RegisterTest(suite.c_str(), fmt::format("{}/{}", name, device).c_str(), nullptr, nullptr, __FILE__,
                          __LINE__, [=]() -> testing::Test* { return new RegisteredTest(parse_device(device), body); });
  }
}

std::vector<Way> ways_to_run(Device device, Random& random) {
  std::vector<Way> ways;
  const auto add = [&](std::int64_t simd_target) {
    Way way{{.device = device, .threads = random.pick({1, 2, 3, 8})}, {.simd_target = simd_target}};
    if (!random.one_in(3)) way.tuning.strip_rows = random.pick({1, 2, 3, 7, 16, 50});
    way.tuning.always_stream = device == cpu() && random.one_in(3);
    way.tuning.group_bytes = random.pick({0, 0, 1, 20000});
    if (random.one_in(4)) way.tuning.formula_vector_bytes = random.pick({-1, 32, 64});
    way.planar = device == cpu() || random.one_in(4);
    ways.push_back(way);
  };
  if (device == cpu()) {
    for (const simd::Target& target : simd::targets()) {
      if (target.supported) add(target.bit);
    }
  } else {
    for (int run = 0; run < 2; ++run) add(0);
  }
  return ways;
}

std::string to_string(const Way& way) {
  const Tuning& tuning = way.tuning;
  std::string text = fmt::format("{}, threads={}, strip_rows={}", to_string(way.options.device), way.options.threads,
                                 tuning.strip_rows);
  for (const simd::Target& target : simd::targets()) {
    if (target.bit == tuning.simd_target) text += ", " + target.name;
  }
  if (tuning.group_bytes > 0) text += fmt::format(", group_bytes={}", tuning.group_bytes);
  if (tuning.formula_vector_bytes != 0) text += fmt::format(", formula_vector_bytes={}", tuning.formula_vector_bytes);
  if (!tuning.fuse) text += ", unfused";
  if (tuning.always_stream) text += ", always_stream";
  if (tuning.plain_instructions) text += ", plain_instructions";
  if (tuning.general_kernels) text += ", general_kernels";
  return text;
}

}  // namespace pixlane::test
