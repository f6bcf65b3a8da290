// The pass over the frames that computes outputs and writes them to their files.
#pragma once

#include <vector>

#include "cli/frame_boxes.hpp"
#include "cli/frame_reader.hpp"

namespace pixlane::cli {

class OutputPass {
 public:
  /// `targets` are for the outputs of `part`. `windows` are the reductions that give a result for each frame.
  OutputPass(Part part, std::vector<Destination*> targets, std::vector<ReductionPass> windows, FrameReader& reader,
             const FrameBoxes& boxes, const Settings& settings, Report& report)
      : part_(std::move(part)),
        targets_(std::move(targets)),
        windows_(std::move(windows)),
        reader_(reader),
        boxes_(boxes),
        settings_(settings),
        report_(report) {}

  void run();

 private:
  bool shares_a_file(const Item& item) const;
  void load(Item& item);
  void slide(Item& item);
  void produce(Item& item);
  void write_shared(const Item& item);
  void commit(Item& item);
  void complete_earlier_files(std::size_t file);
  void complete(const std::vector<Destination*>& targets);

  Part part_;
  std::vector<Destination*> targets_;
  std::vector<ReductionPass> windows_;
  FrameReader& reader_;
  const FrameBoxes& boxes_;
  const Settings& settings_;
  Report& report_;
};

}  // namespace pixlane::cli
