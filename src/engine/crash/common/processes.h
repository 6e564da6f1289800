// Crash search forks, for snapshots and to use every core. So its process must have one thread.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "engine/crash/common/message.h"

namespace sspsim::engine {

// Runs the work in a copy of this process, and returns its answer. What it throws comes back as
// BadInput or RunFailed. `poll` is called ten times a second meanwhile, and may throw.
Message inChild(const std::function<Message()>& work, const std::function<void()>& poll);

// Hands out the numbers below a count to several processes, in runs and in rising order. The runs
// are the same however many processes there are, so no result need depend on that.
class SharedWork {
 public:
  struct Run {
    size_t first, end;
  };

  SharedWork(size_t count, size_t runLength);
  SharedWork(const SharedWork&) = delete;
  SharedWork& operator=(const SharedWork&) = delete;
  ~SharedWork();

  // Calls `work` once in each of at most `jobs` children, and returns their answers.
  std::vector<Message> share(unsigned jobs, const std::function<Message()>& work,
                             const std::function<void(uint64_t done)>& progress);

  // For the children.
  std::optional<Run> take();
  void finishOne() { ++counts_->done; }

 private:
  struct Counts {
    std::atomic<size_t> taken{0}, done{0};
  };

  const size_t count_, runLength_;
  Counts* counts_;
};

}  // namespace sspsim::engine
