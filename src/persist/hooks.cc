#include "persist/hooks.h"

#include <utility>

namespace sspsim {
namespace {

std::string callOf(const char* hook, Line line) {
  return hook + (line == kNoLine ? "" : " " + guestAddress(line));
}

std::string delayOf(Cycle delay) {
  return delay == 0 ? "" : " after " + std::to_string(delay) + " cycles";
}

}  // namespace

void Hooks::noteRefusal(CoreId core, const char* hook, Line line, bool refused) {
  cores_[core].refused = refused ? Call{hook, line, context_.host.now()} : Call{};
}

Gate Hooks::answered(CoreId core, const char* hook, Line line, Gate gate) {
  requireDelay(hook, gate.delay);
  noteRefusal(core, hook, line, !gate.open);
  context_.host.trace(Topic::kHook, core, [&] {
    return callOf(hook, line) + (gate.open ? ": pass" + delayOf(gate.delay) : ": wait");
  });
  return gate;
}

Gate Hooks::enterTlb(CoreId core, Page page, TlbEntry& entry) {
  return answered(core, "enterTlb", lineOf(page, 0), design_.enterTlb(core, page, entry));
}

void Hooks::leaveTlb(CoreId core, Page page) {
  context_.host.trace(Topic::kHook, core, [&] { return callOf("leaveTlb", lineOf(page, 0)); });
  design_.leaveTlb(core, page);
}

Gate Hooks::beginSection(CoreId core) {
  return answered(core, "beginSection", kNoLine, design_.beginSection(core));
}

bool Hooks::mayClaim(CoreId core, Line line) {
  return answered(core, "mayClaim", line, {design_.mayClaim(core, line), 0}).open;
}

Admission Hooks::firstStore(CoreId core, Line line) {
  const Admission admission = design_.firstStore(core, line);
  noteRefusal(core, "firstStore", line, admission == Admission::kWait);
  context_.host.trace(Topic::kHook, core, [&] {
    constexpr std::array kAnswers{": admitted", ": wait", ": overflow"};
    return callOf("firstStore", line) + kAnswers[raw(admission)];
  });
  return admission;
}

Gate Hooks::plainStore(CoreId core, Line line) {
  return answered(core, "plainStore", line, design_.plainStore(core, line));
}

void Hooks::storing(CoreId core, Line line, unsigned offset, unsigned size) {
  context_.host.trace(Topic::kHook, core, [&] {
    return callOf("storing", line) + ", " + std::to_string(size) + " B at offset " +
           std::to_string(offset);
  });
  design_.storing(core, line, offset, size);
}

void Hooks::commit(CoreId core, const std::vector<Line>& lines, Done done) {
  design_.commit(core, lines, awaitEnd(core, "commit", lines, std::move(done)));
}

void Hooks::abort(CoreId core, const std::vector<Line>& lines, Done done) {
  design_.abort(core, lines, awaitEnd(core, "abort", lines, std::move(done)));
}

Done Hooks::awaitEnd(CoreId core, const char* hook, const std::vector<Line>& lines, Done done) {
  cores_[core].ending = {hook, lines.front(), context_.host.now()};
  cores_[core].done = std::move(done);
  context_.host.trace(Topic::kHook, core, [&] {
    std::string text = hook;
    for (const Line line : lines) text += " " + guestAddress(line);
    return text;
  });
  return [this, core] { ended(core); };
}

void Hooks::ended(CoreId core) {
  const Call call = std::exchange(cores_[core].ending, {});
  if (call.hook == nullptr) {
    throw RunFailed("the design has called `done` twice for a commit or an abort on core " +
                    std::to_string(core));
  }
  context_.host.trace(Topic::kHook, core, [&] {
    return callOf(call.hook, call.line) + ": done" + delayOf(context_.host.now() - call.since);
  });
  std::exchange(cores_[core].done, nullptr)();
}

Cycle Hooks::chargeFill(Line line) {
  const Cycle delay = requireDelay("chargeFill", design_.chargeFill(line));
  context_.host.trace(Topic::kHook, kController,
                      [&] { return callOf("chargeFill", line) + ": read" + delayOf(delay); });
  return delay;
}

void Hooks::evicted(Line line, NvAddr cachedAs, const LineData& data) {
  context_.host.trace(Topic::kHook, kController, [&] {
    return callOf("evicted", line) + ", cached as " + hex(raw(cachedAs));
  });
  design_.evicted(line, cachedAs, data);
}

std::string Hooks::describeWait(CoreId core) const {
  const bool ending = cores_[core].ending.hook != nullptr;
  const Call& call = ending ? cores_[core].ending : cores_[core].refused;
  if (call.hook == nullptr) return "";
  const std::string line = call.line == kNoLine ? "" : " of " + guestAddress(call.line);
  return "the design, whose " + (call.hook + line) + " in cycle " + std::to_string(call.since) +
         (ending ? " never called `done`" : " said to wait, and no `host.wake` has followed");
}

}  // namespace sspsim
