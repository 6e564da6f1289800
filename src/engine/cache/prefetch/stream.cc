// Follows runs of rising or falling lines in a page, and fetches ahead of them. The defaults are
// the figures that Intel's optimization manual gives for its streamer.
#include <algorithm>
#include <vector>

#include "engine/cache/prefetcher.h"

namespace sspsim::engine {
namespace {

const Parameter kStreams{
    "prefetch.streams", Kind::kCount, 32, {1, 1024}, "Pages that prefetch.stream follows at once."};
const Parameter kDistance{
    "prefetch.distance", Kind::kCount, 20, {1, kPageLines}, "The most lines that it runs ahead."};
const Parameter kDegree{"prefetch.degree",
                        Kind::kCount,
                        2,
                        {1, kPageLines},
                        "The most lines that it fetches for each request."};

// A stream is believed after this many steps in one direction, none longer than kLongestStep.
// Intel does not publish either.
constexpr unsigned kStepsToTrain = 2;
constexpr int kLongestStep = 4;

class Streamer : public Prefetcher {
 public:
  explicit Streamer(const Settings& settings)
      : distance_(static_cast<int>(settings[kDistance])),
        degree_(settings[kDegree]),
        streams_(settings[kStreams]) {}

  uint64_t predict(const Demand& demand) override {
    const int line = static_cast<int>(demand.line);
    Stream& stream = streamFor(demand.page, line);
    const int step = line - std::exchange(stream.last, line), direction = step > 0 ? 1 : -1;
    if (step == 0) return 0;
    if (std::abs(step) > kLongestStep) {
      stream.steps = 0;
      return 0;
    }
    stream.steps = std::exchange(stream.direction, direction) == direction ? stream.steps + 1 : 1;
    if (stream.steps < kStepsToTrain) return 0;
    if (stream.steps == kStepsToTrain || (stream.ahead - line) * direction < 0) stream.ahead = line;
    uint64_t lines = 0;
    for (uint64_t count = 0; count < degree_; ++count) {
      const int next = stream.ahead + direction;
      if (next < 0 || next >= static_cast<int>(kPageLines) || std::abs(next - line) > distance_)
        break;
      lines |= uint64_t{1} << (stream.ahead = next);
    }
    return lines;
  }

 private:
  struct Stream {
    uint64_t page = ~uint64_t{0};
    int last = 0, ahead = 0, direction = 0;  // `ahead` is the furthest line that it has asked for.
    unsigned steps = 0;
  };

  // The streams are kept with the most recently used first.
  Stream& streamFor(uint64_t page, int line) {
    auto found = std::find_if(streams_.begin(), streams_.end(),
                              [page](const Stream& stream) { return stream.page == page; });
    const Stream stream = found != streams_.end() ? *found : Stream{page, line};
    if (found == streams_.end()) --found;
    std::move_backward(streams_.begin(), found, found + 1);
    return streams_.front() = stream;
  }

  const int distance_;
  const uint64_t degree_;
  std::vector<Stream> streams_;
};

std::unique_ptr<Prefetcher> make(const Settings& settings) {
  return std::make_unique<Streamer>(settings);
}

const PrefetcherInfo kStream{
    "stream",
    "L2 fetches ahead of a run of rising or falling lines, as far as the end of their 4 KiB page.",
    make};

}  // namespace
}  // namespace sspsim::engine
