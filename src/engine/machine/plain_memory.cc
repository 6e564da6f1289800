#include "engine/machine/plain_memory.h"

namespace sspsim::engine {
namespace {

class PlainMemory : public Design {
 public:
  using Design::Design;

  Admission firstStore(CoreId /*core*/, Line /*line*/) override {
    throw GuestError("ATOMIC_BEGIN, ATOMIC_STORE and pm_alloc need a hardware design, such as ssp");
  }
  // No section is ever admitted.
  void commit(CoreId /*core*/, const std::vector<Line>& /*lines*/, Done done) override { done(); }
  void abort(CoreId /*core*/, const std::vector<Line>& /*lines*/, Done done) override { done(); }
  void evicted(Line line, NvAddr cachedAs, const LineData& data) override {
    context_.nvram.write(cachedAs, data, causes->take(line), nullptr, line);
  }

  const std::unique_ptr<WriteCauses> causes = std::make_unique<WriteCauses>();
};

class NoRecovery : public Recovery {
 public:
  explicit NoRecovery(const Settings& /*settings*/) {}
  ShadowFrames run(RecoveryIo& /*io*/) const override { return {}; }
};

}  // namespace

void WriteCauses::setRange(Line first, Line end, Cause cause) {
  const Cause after = std::prev(from_.upper_bound(end))->second;
  from_.erase(from_.lower_bound(first), from_.upper_bound(end));
  const auto above = from_.lower_bound(first);
  if (above == from_.begin() || std::prev(above)->second != cause) from_[first] = cause;
  if (after != cause) from_[end] = after;
}

Cause WriteCauses::take(Line line) {
  const Cause* next = next_.empty() ? nullptr : next_.find(line);
  if (next == nullptr) return std::prev(from_.upper_bound(line))->second;
  const Cause cause = *next;
  next_.erase(line);
  return cause;
}

DesignInfo::Parts plainMemory() {
  return {makeDesign<PlainMemory>, makeRecovery<NoRecovery>, {}, false};
}

bool isPlainMemory(const DesignInfo::Parts& parts) {
  return parts.create == makeDesign<PlainMemory>;
}

WriteCauses* writeCausesOf(const Design& design) {
  const auto* plain = dynamic_cast<const PlainMemory*>(&design);
  return plain != nullptr ? plain->causes.get() : nullptr;
}

}  // namespace sspsim::engine
