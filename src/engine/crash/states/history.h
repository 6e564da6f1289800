#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/sim/code_map.h"
#include "persist/line_store.h"

namespace sspsim::engine {

using SiteId = uint32_t;  // An index into History::sites. Zero is code that is not the guest's.

// What one run did to the logical heap, as the architecture sees it: no timing, and no design.
struct History {
  enum class Kind : uint8_t {
    kStored,    // subject: a word's heap offset. value: all of its new bytes.
    kFlushing,  // subject: a line. It is durable at its agent's next fence.
    kFenced,
    kPersisted,  // subject: a line, whose stores so far are durable.
    kSupplied,   // subject: a page of malloc's. value: the GuestAddr of its frame from now on.
    // Where the power may be cut; value: the cycle. Each comes just before something becomes
    // durable, since a cut there can leave whatever a cut since the last point could.
    kFencePoint,
    kFlushPoint,
    kStorePoint,
    kCommitPoint,
    kAcknowledgementPoint,
    kExitPoint,
  };
  enum Flag : uint8_t {
    kStreaming = 1,
    kJoined = 2,   // It reaches the cache together with the store before it.
    kDurable = 4,  // At once.
  };
  struct Event {
    Kind kind;
    uint8_t flags;
    uint16_t agent;  // A thread of the guest's, or the kernel on one core.
    SiteId site;
    uint64_t subject, value;
  };

  uint64_t points() const { return pointEvents.size(); }
  // Counted from 1.
  const Event& point(uint64_t number) const { return events[pointEvents[number - 1]]; }
  std::string nameOfPoint(uint64_t number) const {
    constexpr std::array kNames{"fence", "flush", "store", "commit", "acknowledgement", "exit"};
    return kNames.at(raw(point(number).kind) - raw(Kind::kFencePoint));
  }
  Backtrace backtrace(SiteId site) const { return code.resolve(sites[site]); }

  LineStore start;
  bool tears = false;  // A line may be torn between words.
  std::deque<Event> events;
  std::vector<uint32_t> pointEvents;
  uint64_t recoveryPoints = 0;  // In a chain: those before a runtime had recovered.
  uint64_t instructions = 0;
  std::vector<CallStack::Site> sites{CallStack::Site{}};
  std::vector<bool> inLibrary{false};  // For each site, as LibraryCalls tells.
  // Under --persistent-malloc: each page that the allocator has had, with its first frame.
  std::map<uint64_t, GuestAddr> mallocPages;
  std::set<GuestAddr> mallocFrames;
  CodeMap code;
};

}  // namespace sspsim::engine
