// The sources that add up frames. `Total` is `u32` or `u64`, whichever holds the sum of all frames, or `f64` for
// floats.
#pragma once

#include "finish.cuh"
#include "sources.cuh"

namespace pixlane::kernels {

/// Adds the launch's parts in order to the total of earlier launches. `Batch` frames are loaded at once.
template <int Batch, class Total, class Finish, class Frame>
struct SumFrames {
  using Sample = typename Finish::Sample;
  static constexpr int lanes = least(Frame::lanes, lanes_of<Sample>);
  FrameRun run;
  Finish finish;
  Frame frame;

  __forceinline__ void prepare(Context& context) const { frame.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(Context context, int y, int i) const {
    Total totals[N] = {};
    if (run.has_earlier != 0) {
      const auto earlier = load_pack<Total, N, How>(sample_at<Total>(row_of(run.earlier_total, y), i));
#pragma unroll
      for (int k = 0; k < N; ++k) totals[k] = earlier[k];
    }
#pragma unroll 1
    for (int first = 0; first < run.frames; first += Batch) {
      Pack<typename Frame::Sample, N> packs[Batch];
#pragma unroll
      for (int j = 0; j < Batch; ++j) {
        context.part = min(first + j, run.frames - 1);
        packs[j] = frame.template load<N, How>(context, y, i);
      }
#pragma unroll
      for (int j = 0; j < Batch; ++j) {
        // A total starts at +0 and so is never -0: adding zeros leaves it alone.
        if (first + j >= run.frames) packs[j] = {};
#pragma unroll
        for (int k = 0; k < N; ++k) totals[k] += packs[j][k];
      }
    }
    return finish.template pack<N>([&](int k) { return totals[k] + finish.start(); });
  }
};

}  // namespace pixlane::kernels
