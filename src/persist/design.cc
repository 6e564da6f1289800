#include "persist/design.h"

#include <ssp_abi.h>

#include <utility>

#include "persist/registry.h"

namespace sspsim {
namespace {

std::map<std::string, const DesignInfo*>& designRegistry() {
  static std::map<std::string, const DesignInfo*> designs;
  return designs;
}

}  // namespace

Cycle requireDelay(const char* hook, Cycle delay) {
  if (static_cast<int64_t>(delay) >= 0) return delay;
  throw RunFailed(std::string("the design's ") + hook + " gave a negative delay, of " +
                  std::to_string(static_cast<int64_t>(delay)) + " cycles");
}

void Context::flush(CoreId core, Line line, Copies copies, Done durable) const {
  host.writeBack(core, line, copies, [this, line, durable = std::move(durable)]() mutable {
    nvram.whenDurable(line, std::move(durable));
  });
}

Gate Design::enterTlb(CoreId /*core*/, Page page, TlbEntry& entry) {
  entry.frames[0] = context_.homeOf(page);
  return Gate::pass();
}

void Design::evicted(Line line, NvAddr cachedAs, const LineData& data) {
  const bool inLog = line == lineAt(SSP_LOG_COUNT) ||
                     (line >= lineAt(SSP_LOG_TABLE) && line < lineAt(SSP_LOG_END));
  context_.nvram.write(cachedAs, data, inLog ? Cause::kLog : Cause::kData, nullptr, line);
}

DesignInfo::DesignInfo(std::string name, std::string meaning, Parts parts)
    : name(std::move(name)), meaning(std::move(meaning)), parts(std::move(parts)) {
  declare(designRegistry(), *this);
}

const std::map<std::string, const DesignInfo*>& DesignInfo::all() { return designRegistry(); }

const DesignInfo& DesignInfo::named(const std::string& name) {
  const auto found = designRegistry().find(name);
  if (found == designRegistry().end()) throw BadInput("unknown design " + name);
  return *found->second;
}

}  // namespace sspsim
