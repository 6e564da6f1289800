#include "engine/modules/runtime/declarations.h"

#include <algorithm>
#include <deque>

#include "persist/faults.h"
#include "persist/registry.h"

namespace sspsim::engine {
namespace {

const Parameter kPoolSize{"runtime.pool_size",
                          Kind::kBytes,
                          kGiB,
                          {8 * kMiB, 16 * kGiB},
                          "The room that a software design's new pool offers its program."};

// Caches in front of NVRAM, and nothing else.
class Plain : public Design {
 public:
  Plain(const Context& context, ObjectScheme objects) : Design(context), objects(objects) {}

  Admission firstStore(CoreId /*core*/, Line /*line*/) override {
    throw GuestError("ATOMIC_BEGIN, ATOMIC_STORE and pm_alloc need a hardware design, such as ssp");
  }
  // No section is ever admitted.
  void commit(CoreId /*core*/, const std::vector<Line>& /*lines*/, Done done) override { done(); }
  void abort(CoreId /*core*/, const std::vector<Line>& /*lines*/, Done done) override { done(); }
  void evicted(Line line, NvAddr cachedAs, const LineData& data) override {
    context_.nvram.write(cachedAs, data, causes->take(line), nullptr, line);
  }

  const std::unique_ptr<Causes> causes = std::make_unique<Causes>();
  const ObjectScheme objects;
};

template <ObjectScheme kObjects>
std::unique_ptr<Design> makePlain(const Context& context) {
  return std::make_unique<Plain>(context, kObjects);
}
// By ObjectScheme.
constexpr std::array<DesignInfo::Create, 3> kMakers{
    makePlain<ObjectScheme::kNone>, makePlain<ObjectScheme::kGpmo>, makePlain<ObjectScheme::kLpmo>};

// The guest recovers by itself.
class GuestRecovery : public Recovery {
 public:
  explicit GuestRecovery(const Settings& /*settings*/) {}
  ShadowFrames run(RecoveryIo& /*io*/) const override { return {}; }
};

template <typename Declared, typename... Arguments>
void keep(Arguments&&... arguments) {
  static std::deque<Declared> declared;
  declared.emplace_back(std::forward<Arguments>(arguments)...);
  if (!declarationErrors().empty()) {
    throw BadInput(std::exchange(declarationErrors(), {}) + "change its runtime.toml");
  }
}

std::map<std::string, Keeps>& statRegistry() {
  static std::map<std::string, Keeps> stats;
  return stats;
}

}  // namespace

void Causes::setRange(Line first, Line end, Cause cause) {
  const Cause after = std::prev(from_.upper_bound(end))->second;
  from_.erase(from_.lower_bound(first), from_.upper_bound(end));
  const auto above = from_.lower_bound(first);
  if (above == from_.begin() || std::prev(above)->second != cause) from_[first] = cause;
  if (after != cause) from_[end] = after;
}

Cause Causes::take(Line line) {
  const Cause* next = next_.empty() ? nullptr : next_.find(line);
  if (next == nullptr) return std::prev(from_.upper_bound(line))->second;
  const Cause cause = *next;
  next_.erase(line);
  return cause;
}

Causes* causesOf(const Design& design) {
  const auto* plain = dynamic_cast<const Plain*>(&design);
  return plain != nullptr ? plain->causes.get() : nullptr;
}

bool isSoftware(const DesignInfo& design) {
  return std::find(kMakers.begin(), kMakers.end(), design.parts.create) != kMakers.end();
}

ObjectScheme objectSchemeOf(const Design& design) {
  const auto* plain = dynamic_cast<const Plain*>(&design);
  return plain != nullptr ? plain->objects : ObjectScheme::kNone;
}

void declareRuntime(const std::string& name, const std::string& meaning,
                    const std::vector<std::string>& geometry, ObjectScheme objects) {
  DesignInfo::Parts parts{kMakers.at(raw(objects)), makeRecovery<GuestRecovery>, {}, false};
  for (const std::string& key : geometry) parts.geometry.push_back(Parameter::all().at(key));
  keep<DesignInfo>(name, meaning, parts);
}

void declareParameter(const std::string& name, Kind kind, uint64_t initial, Parameter::Range range,
                      const std::vector<std::string>& choices, const std::string& meaning) {
  if (kind == Kind::kChoice) {
    keep<Parameter>(name, choices, meaning);
  } else {
    keep<Parameter>(name, kind, initial, range, meaning);
  }
}

void declareStat(const std::string& name, const std::string& unit, Keeps keeps,
                 const std::string& meaning) {
  keep<Stat>(name, unit, meaning);
  statRegistry()[name] = keeps;
}

void declareFault(const std::string& name, const std::string& design, const std::string& meaning) {
  keep<Fault>(name, design, meaning, Fault::Planting{});
}

const std::map<std::string, Keeps>& runtimeStats() { return statRegistry(); }

}  // namespace sspsim::engine
