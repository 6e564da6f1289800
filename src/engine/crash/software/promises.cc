#include "engine/crash/software/promises.h"

#include <algorithm>

#include "engine/crash/software/isolation.h"

namespace sspsim::engine {

bool Expectation::seek(uint64_t point) {
  const size_t first = next_;
  const std::deque<Promises::Event>& events = promises_.events;
  while (next_ < events.size() && events[next_].pointsBefore < point) {
    point_ = events[next_].pointsBefore;
    apply(events[next_++]);
  }
  point_ = point;
  return next_ != first;
}

void Expectation::apply(const Promises::Event& event) {
  switch (event.kind) {
    case Promises::Kind::kRoot:
      return expected_.contents.setRoot({event.subject, event.value});
    case Promises::Kind::kCommitting:
      expected_.inDoubt.emplace_back(event.subject, promises_.transactions[event.value]);
      return;
    case Promises::Kind::kAcknowledged:
      return acknowledge(event.subject);
    case Promises::Kind::kOpened:
      if (promises_.recovered && !std::exchange(opened_, true)) {
        expected_.contents = *promises_.recovered;
        expected_.inDoubt.clear();
      }
      return;
    default: {
      const ObjectChange& change = promises_.changes[event.value];
      ExpectedObject& object = expected_.objects[change.name];
      object.inDoubt = event.kind == Promises::Kind::kChanging ? &change : nullptr;
      if (object.inDoubt == nullptr) change.applyTo(object.acknowledged);
    }
  }
}

// The transactions that it depends on are durable too, and are applied first. That includes one
// that freed a block which this one allocates.
void Expectation::acknowledge(uint64_t thread) {
  auto& inDoubt = expected_.inDoubt;
  const auto own = std::find_if(inDoubt.begin(), inDoubt.end(),
                                [&](const auto& entry) { return entry.first == thread; });
  if (own == inDoubt.end()) return;
  const Transaction transaction = std::move(own->second);
  std::vector<uint64_t> followed;
  for (auto earlier = inDoubt.begin(); earlier != own; ++earlier) {
    if (follows(transaction, earlier->second)) followed.push_back(earlier->first);
  }
  inDoubt.erase(own);
  for (const uint64_t other : followed) acknowledge(other);
  for (const Operation& alloc : transaction) {
    if (alloc.kind != Operation::kAlloc) continue;
    const auto frees = [&](const auto& entry) {
      return std::any_of(entry.second.begin(), entry.second.end(), [&](const Operation& free) {
        return free.kind == Operation::kFree &&
               expected_.contents.overlap({alloc.address, alloc.size}) == free.address;
      });
    };
    for (auto other = inDoubt.begin();
         (other = std::find_if(inDoubt.begin(), inDoubt.end(), frees)) != inDoubt.end();) {
      acknowledge(other->first);
    }
  }
  expected_.contents.apply(transaction);
}

}  // namespace sspsim::engine
