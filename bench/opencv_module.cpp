// Each job as OpenCV's fastest ordinary calls, into buffers that are reused. opencv_peer.py does the same through cv2.
#include <limits>
#include <memory>
#include <opencv2/imgproc.hpp>

#include "opencv_call.hpp"

namespace pixlane::bench {
namespace {

std::string start(int threads) {
  cv::setNumThreads(threads);
  return cv::getVersionString() + (cv::ipp::useIPP() ? " with IPP" : " without IPP") + ", from C++";
}

void describe_box(const cv::Mat& gray, const std::array<float, 4>& box, float* histograms) {
  constexpr int side = 24;
  constexpr int cell = 8;
  constexpr int bins = 9;
  thread_local std::array<cv::Mat, 5> buffers;
  auto& [patch, dx, dy, magnitude, angle] = buffers;
  cv::resize(gray(cv::Rect2f(box[0], box[1], box[2], box[3])), patch, {side, side});
  cv::Sobel(patch, dx, CV_32F, 1, 0);
  cv::Sobel(patch, dy, CV_32F, 0, 1);
  cv::cartToPolar(dx, dy, magnitude, angle, true);
  std::fill_n(histograms, side / cell * side / cell * bins, 0.0F);
  for (int y = 0; y < side; ++y) {
    const auto* votes = magnitude.ptr<float>(y);
    const auto* degrees = angle.ptr<float>(y);
    for (int x = 0; x < side; ++x) {
      const int bin = static_cast<int>(degrees[x] * (bins / 180.0F)) % bins;
      histograms[(y / cell * (side / cell) + x / cell) * bins + bin] += votes[x];
    }
  }
}

class Peer {
 public:
  explicit Peer(const OpenCvCall& call) : call_(call), grays_(call.frames.size()) {
    for (std::byte* frame : call.frames) frames_.emplace_back(call.height, call.width, CV_8UC(call.channels), frame);
    if (!call.weights.empty()) kernel_ = cv::Mat(call.weights, true).reshape(1, call.size);
  }

  /// Many of OpenCV's calls use one thread. With strips, each runs on so many parts of the rows in parallel.
  void set_strips(int count) { strips_ = count; }

  void filter() {
    on_strips(out_, CV_8U,
              [&](cv::Range rows, cv::Mat to) { cv::filter2D(frames_[0].rowRange(rows), to, -1, kernel_); });
  }

  void gaussian() {
    on_strips(out_, CV_8U, [&](cv::Range rows, cv::Mat to) {
      cv::GaussianBlur(frames_[0].rowRange(rows), to, {call_.size, call_.size}, call_.sigma);
    });
  }

  void canny() { cv::Canny(frames_[0], out_, 50, 150); }

  void edges() {
    filter();
    cv::Canny(out_, second_, 50, 150);
  }

  void sum() {
    on_strips(out_, CV_16U, [&](cv::Range rows, cv::Mat to) { add(rows, to); });
  }

  void mean() {
    second_.create(frames_[0].size(), CV_16UC(call_.channels));
    on_strips(out_, CV_8U, [&](cv::Range rows, cv::Mat to) {
      cv::Mat total = second_.rowRange(rows);
      add(rows, total);
      total.convertTo(to, CV_8U, 1.0 / static_cast<double>(frames_.size()));
    });
  }

  void regions() {
    const auto& boxes = call_.box_sets[calls_++ % call_.box_sets.size()];
    const int each = static_cast<int>(boxes[0].size());
    out_.create(static_cast<int>(boxes.size()) * each, 81, CV_32F);
    for (std::size_t i = 0; i < frames_.size(); ++i) cv::cvtColor(frames_[i], grays_[i], cv::COLOR_RGB2GRAY);
    cv::parallel_for_({0, out_.rows}, [&](const cv::Range& range) {
      for (int i = range.start; i < range.end; ++i) {
        const auto frame = static_cast<std::size_t>(i / each);
        describe_box(grays_[frame], boxes[frame][static_cast<std::size_t>(i % each)], out_.ptr<float>(i));
      }
    });
  }

 private:
  /// A filter on a strip reads the rows around it from the whole frame.
  template <class Step>
  void on_strips(cv::Mat& result, int depth, const Step& step) const {
    result.create(frames_[0].size(), CV_MAKETYPE(depth, call_.channels));
    if (strips_ == 0) return step(cv::Range::all(), result);
    cv::parallel_for_(
        {0, result.rows}, [&](const cv::Range& rows) { step(rows, result.rowRange(rows)); }, strips_);
  }

  void add(cv::Range rows, cv::Mat& total) const {
    cv::add(frames_[0].rowRange(rows), frames_[1].rowRange(rows), total, cv::noArray(), CV_16U);
    for (std::size_t i = 2; i < frames_.size(); ++i)
      cv::add(total, frames_[i].rowRange(rows), total, cv::noArray(), CV_16U);
  }

  OpenCvCall call_;
  std::vector<cv::Mat> frames_;
  std::vector<cv::Mat> grays_;
  cv::Mat kernel_;
  cv::Mat out_;
  cv::Mat second_;
  std::size_t calls_ = 0;
  int strips_ = 0;
};

/// As `fastest` in strips.py.
std::function<void()> fastest(const std::shared_ptr<Peer>& peer, void (Peer::*run)()) {
  constexpr int trial_calls = 3;
  std::pair best{std::numeric_limits<std::int64_t>::max(), 0};
  for (const int strips : {0, cv::getNumThreads(), 4 * cv::getNumThreads()}) {
    peer->set_strips(strips);
    for (int call = 0; call < trial_calls; ++call) {
      const std::int64_t start = cv::getTickCount();
      (*peer.*run)();
      best = std::min(best, {cv::getTickCount() - start, strips});
    }
  }
  peer->set_strips(best.second);
  return [=] { (*peer.*run)(); };
}

std::function<void()> prepare(const OpenCvCall& call) {
  const std::array<std::pair<std::string_view, void (Peer::*)()>, 7> kinds{{{"filter", &Peer::filter},
                                                                            {"gaussian", &Peer::gaussian},
                                                                            {"canny", &Peer::canny},
                                                                            {"edges", &Peer::edges},
                                                                            {"sum", &Peer::sum},
                                                                            {"mean", &Peer::mean},
                                                                            {"regions", &Peer::regions}}};
  for (const auto& [kind, method] : kinds) {
    if (kind == call.kind) return fastest(std::make_shared<Peer>(call), method);
  }
  throw std::logic_error("no OpenCV call for " + call.kind);
}

}  // namespace
}  // namespace pixlane::bench

extern "C" const pixlane::bench::OpenCvModule pixlane_opencv_module{pixlane::bench::start, pixlane::bench::prepare};
