#include "engine/base/event_trace.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kMostEvents = 10000000;
constexpr std::array kTopics{"section", "flip", "journal", "consolidation", "write"};

}  // namespace

EventTrace::EventTrace(int descriptor, Filter filter)
    : descriptor_(descriptor), filter_(std::move(filter)) {}

bool EventTrace::namesAnAddress(const std::string& text, bool ofPage) const {
  return std::any_of(filter_.addresses.begin(), filter_.addresses.end(), [&](uint64_t address) {
    const uint64_t unit = ofPage ? kPageBytes : kLineBytes;
    return text.find(hex(address / unit * unit)) != std::string::npos;
  });
}

void EventTrace::add(Cycle time, Topic topic, CoreId core, const std::string& text) {
  const bool hook = topic == Topic::kHook;
  const size_t nameEnd = hook ? std::min(text.find_first_of(" :"), text.size()) : 0;
  const std::string event = hook ? text.substr(0, nameEnd) : kTopics[raw(topic)];
  const bool ofPage = topic == Topic::kConsolidation || event == "enterTlb" || event == "leaveTlb";
  if ((!filter_.events.empty() && filter_.events.count(event) == 0) ||
      (!filter_.cores.empty() && filter_.cores.count(core) == 0) ||
      (!filter_.addresses.empty() && !namesAnAddress(text, ofPage))) {
    return;
  }
  if (++lines_ > kMostEvents) {
    throw BadInput("the event trace has more than ten million lines: add an --event-filter");
  }
  const char* detail = text.c_str() + std::min(text.find_first_not_of(" :", nameEnd), text.size());
  const std::string who = core == kController ? "controller" : std::to_string(core);
  if (dprintf(descriptor_, "%12lu  %-10s  %-13s  %s\n", time, who.c_str(), event.c_str(), detail) <
      0) {
    throw RunFailed(std::string("cannot write the event trace: ") + std::strerror(errno));
  }
}

}  // namespace sspsim::engine
