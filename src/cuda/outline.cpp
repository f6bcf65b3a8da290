#include "cuda/outline.hpp"

#include <algorithm>

#include "cuda/schedule.hpp"

namespace pixlane::gpu {
namespace {

class Outliner {
 public:
  explicit Outliner(const plan::Program& program) : program_(program), schedule_(make_schedule(program, 90)) {}

  std::vector<OutlinedLaunch> run() && {
    for (const Pass& pass : schedule_.passes) add(pass);
    return std::move(launches_);
  }

 private:
  OutlinedLaunch& add(const Launch& launch) {
    if (launch.foreign) return launches_.emplace_back(OutlinedLaunch{"defined"});
    const std::string& name = schedule_.kernels[launch.kernel].name;
    return launches_.emplace_back(OutlinedLaunch{name.substr(name.find('_') + 1)});
  }

  void add(const Pass& pass) {
    for (const Task& task : pass.tasks) {
      if (task.feeder) add(*task.feeder);
      const auto whole = std::ranges::find(pass.whole_images, task.stage, &WholeImage::stage);
      if (whole == pass.whole_images.end()) {
        add_task(task, nullptr, nullptr);
      } else {
        add_task(task, &*whole,
                 &pass.emissions[static_cast<std::size_t>(whole - pass.whole_images.begin())].tasks[0].launches[0]);
      }
    }
  }

  void add_task(const Task& task, const WholeImage* whole, const Launch* emission) {
    const plan::ValueId domain = program_.domain(task.stage);
    std::function<std::int64_t(const plan::Call&)> work;
    if (whole != nullptr) {
      work = [=, bytes = whole->bytes](const plan::Call& call) {
        return bytes(call.size(domain)) * call.instances(domain);
      };
      for (const Launch& setup : whole->setups) add(setup);
    } else if (task.launches.size() > 1) {
      work = [=, wide = task.work_sample_bytes, own = size_of(program_[domain].element.type)](const plan::Call& call) {
        return call.bytes(domain) / own * wide;
      };
    }
    const std::size_t first = launches_.size();
    for (const Launch& launch : task.launches) add(launch);
    if (whole != nullptr) {
      for (const Launch& link : whole->links) add(link);
      add(*emission);
    }
    launches_[first].stages = task.stages;
    launches_[first].reads = task.reads;
    launches_[first].work_written = work;
    launches_.back().work_read = work;
    launches_.back().writes = task.writes;
  }

  const plan::Program& program_;
  Schedule schedule_;
  std::vector<OutlinedLaunch> launches_;
};

}  // namespace

std::vector<OutlinedLaunch> outline(const plan::Program& program) { return Outliner(program).run(); }

std::int64_t& launches_of_this_thread() {
  thread_local std::int64_t count = 0;
  return count;
}

}  // namespace pixlane::gpu
