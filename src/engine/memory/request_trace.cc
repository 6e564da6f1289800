#include "engine/memory/request_trace.h"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <tuple>
#include <utility>

#include "engine/memory/memory_system.h"
#include "persist/errors.h"

namespace sspsim::engine {
namespace {

double cyclesPerClock(const Settings& settings) {
  return static_cast<double>(settings[kBurstTime]) / kClocksPerBurst *
         static_cast<double>(settings[kFrequency]) / 1e12;
}

BadInput tooLong() {
  return BadInput("a memory trace holds at most " + std::to_string(RequestTrace::kMostRequests) +
                  " requests: shorten the measured region");
}

}  // namespace

RequestTrace::RequestTrace(const Settings& settings) : cyclesPerClock_(cyclesPerClock(settings)) {}

void RequestTrace::openRegion(Cycle time) {
  if (std::exchange(wholeRun_, false)) {
    dram_.clear();
    nvram_.clear();
    overflowed_ = false;
  }
  open_ = true;
  start_ = time;
}

void RequestTrace::closeRegion(Cycle length) {
  open_ = false;
  earlier_ += length;
}

void RequestTrace::add(const MemoryKind& kind, uint64_t address, bool write, Cycle time) {
  if (!open_) return;
  if (dram_.size() + nvram_.size() == kMostRequests) {
    if (!wholeRun_) throw tooLong();
    overflowed_ = true;  // A region may yet begin.
    return;
  }
  const auto cycles = static_cast<double>(earlier_ + time - std::min(time, start_));
  (&kind == &kDram ? dram_ : nvram_)
      .push_back({address / kLineBytes * kLineBytes, write,
                  static_cast<uint64_t>(cycles / cyclesPerClock_)});
}

std::string RequestTrace::text(const MemoryKind& kind) {
  if (overflowed_) throw tooLong();
  std::vector<Request>& requests = &kind == &kDram ? dram_ : nvram_;
  std::sort(requests.begin(), requests.end(), [](const Request& a, const Request& b) {
    return std::tie(a.clock, a.write, a.address) < std::tie(b.clock, b.write, b.address);
  });
  std::string text;
  std::array<char, 64> line{};
  for (const Request& request : requests) {
    text.append(line.data(),
                std::snprintf(line.data(), line.size(), "0x%" PRIX64 " %s %" PRIu64 "\n",
                              request.address, request.write ? "WRITE" : "READ", request.clock));
  }
  return text;
}

Replay replay(const MemoryKind& kind, const Settings& settings,
              const std::vector<Request>& requests) {
  Replay result{{}, 0};
  EventQueue events;
  MemorySystem system(settings, events, result.stats);
  const std::unique_ptr<Memory> memory = system.build(kind, settings, nullptr);
  const double scale = cyclesPerClock(settings);
  Pool reads(settings[kind.readQueue]);
  for (const Request& request : requests) {
    Cycle& entry = reads.take();
    const Cycle made = std::llround(static_cast<double>(request.clock) * scale);
    const Cycle time = request.write ? made : std::max(made, entry);
    while (events.nextTime() <= std::max(time, events.now()) || memory->backlog() != 0) {
      events.runNext();
    }
    events.advance(time);
    if (request.write) {
      memory->write(request.address, 0);
    } else {
      entry = memory->read(request.address, events.now());
      result.stats[kind.readCycles] += events.now() - made;
      result.end = std::max(result.end, entry);
    }
  }
  events.runAll();
  result.end = std::max(result.end, events.now());
  return result;
}

}  // namespace sspsim::engine
