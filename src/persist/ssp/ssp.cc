#include "persist/ssp/ssp.h"

#include "persist/ssp/variant.h"

namespace sspsim::ssp {
namespace {

const Stat kFillStalls{"ssp.fill_stalls", "waits",
                       "Times a TLB fill waited for a consolidation or for a free slot."};

const Parameter kSubPage{
    "ssp.sub_page",
    Kind::kBytes,
    kLineBytes,
    {kLineBytes, kPageBytes},
    "What one bit of a bitmap stands for, and so what a first store moves: a power of two."};

unsigned subPageLines(const Settings& settings) {
  const uint64_t bytes = settings[kSubPage];
  if ((bytes & (bytes - 1)) != 0) throw BadInput("ssp.sub_page must be a power of two");
  return bytes / kLineBytes;
}

// Given all of SSP's hardware, so that only the granularity differs.
struct ShadowPaging : Ssp {
  ShadowPaging(const Context& context, std::unique_ptr<const Format> format)
      : Ssp(context, std::move(format), kPageLines) {}
};

const SspVariant<Ssp> kSsp{"ssp", "Shadow Sub-Paging: two frames a page, remapped line by line."};
const DesignInfo kShadow{
    "shadow",
    "Shadow paging: a section copies each page that it writes. Takes the ssp parameters.",
    {designOf<ShadowPaging>, recoveryOf<ShadowPaging>, Format::geometry()}};

}  // namespace

Ssp::Ssp(const Context& context, std::unique_ptr<const Format> format)
    : Ssp(context, std::move(format), subPageLines(context.settings)) {}

Ssp::Ssp(const Context& context, std::unique_ptr<const Format> format, unsigned unitLines)
    : Design(context),
      format_(std::move(format)),
      unitLines_(unitLines),
      cache_(context, *format_),
      journal_(context, *format_, [this] { checkpointer_.poll(); }),
      checkpointer_(context, *format_, journal_),
      consolidator_(context, cache_, journal_, *this),
      flips_(context),
      shootdown_(context),
      superpages_(context, cache_, consolidator_, journal_, shootdown_),
      cores_(context.cores, Core(context.settings[kWriteSetEntries])) {
  // Pages that a crash left split have no reference that could drop.
  if (cache_.freeSlots() == format_->usableSlots) return;
  context.host.after(0, [this] {
    for (Slot& slot : cache_.slots()) consolidator_.consider(slot);
  });
}

Gate Ssp::enterTlb(CoreId core, Page page, TlbEntry& entry) {
  Core& state = cores_[core];
  if (state.loading) return Gate::wait();
  if (superpages_.contains(page) || superpages_.promote(core, page)) {
    state.loaded = false;
    entry.frames[0] = Frame{raw(page)};
    return Gate::pass(shootdown_.takeDebt(core));
  }
  Slot* slot = cache_.find(page);
  if (slot == nullptr) slot = cache_.bind(page);
  if (slot == nullptr || slot->state == Slot::State::kConsolidating) return awaitSlot(core);
  if (slot->state == Slot::State::kQueued) consolidator_.cancel(*slot);

  const auto loaded = [this, core] {
    cores_[core].loading = false;
    cores_[core].loaded = true;
    context_.host.wake(core);
  };
  if (!state.loaded) {
    state.loading = true;  // First, since a variant may call `loaded` at once.
    if (lookUp(*slot, loaded)) state.loading = false;
    if (state.loading) return Gate::wait();
  }
  state.loaded = false;
  slot->tlbs |= uint64_t{1} << core;
  entry.frames = {slot->home, slot->shadow};
  entry.current = slot->current;
  entry.flipping = slot->flipping;
  return Gate::pass(requireDelay("fillLatency", fillLatency(core, *slot)) +
                    shootdown_.takeDebt(core));
}

Gate Ssp::awaitSlot(CoreId core) {
  ++context_.stats[kFillStalls];
  consolidator_.awaitSlot(core);
  return Gate::wait();
}

void Ssp::leaveTlb(CoreId core, Page page) {
  Slot* slot = cache_.find(page);
  // An entry that was filled from a superpage took no slot.
  if (slot == nullptr || (slot->tlbs >> core & 1) == 0) return;
  slot->tlbs &= ~(uint64_t{1} << core);
  consolidator_.consider(*slot);
}

NvAddr Ssp::locate(Line line) const {
  const Slot* slot = cache_.find(pageOf(line));
  return slot != nullptr ? slot->locate(line, slot->newest())
                         : addressOf(context_.homeOf(pageOf(line)), indexOf(line));
}

std::vector<Page> Ssp::splitPages() const {
  std::vector<Page> pages;
  for (const Slot& slot : cache_.slots()) {
    if (slot.newest() != 0) pages.push_back(slot.page);
  }
  return pages;
}

Admission Ssp::firstStore(CoreId core, Line line) {
  if (!superpages_.admitStore(core, pageOf(line))) return Admission::kWait;
  Core& state = cores_[core];
  Slot& slot = *cache_.find(pageOf(line));
  if (!shootdown_.clear(core, slot)) return Admission::kWait;
  const uint64_t unit = unitOf(line, unitLines());
  if (!state.writeSet.add(slot, unit)) return Admission::kOverflow;

  // The rest of a sub-page moves too, and must be dirty for the commit to write it.
  std::vector<std::pair<Line, LineData>> rest;
  forEachBit(unit, [&](unsigned index) {
    const Line member = lineOf(slot.page, index);
    const NvAddr from = slot.locate(member, slot.newest());
    if (member != line) {
      context_.host.bringIn(core, member, from, state.join.add());
      rest.emplace_back(member, context_.host.peek(member));
    }
    context_.host.retag(core, member, from, slot.locate(member, ~slot.newest()));
  });
  slot.writers |= uint64_t{1} << core;
  slot.wear += unitLines();
  flips_.send(core, slot, unit, state.join.add());
  for (const auto& [member, data] : rest) context_.host.overwrite(core, member, data);
  return Admission::kAdmitted;
}

// The metadata updates travel with the write-backs, and wait in the controller for the data.
void Ssp::commit(CoreId core, const std::vector<Line>& lines, Done done) {
  Core& state = cores_[core];
  state.done = std::move(done);
  if (!context_.nvram.cachesAreDurable()) {
    for (const Line line : lines) context_.flush(core, line, Copies::kKeep, state.join.add());
  }
  context_.host.sendToController(core, [this, core, arrived = state.join.add()] {
    for (const WriteSetBuffer::Entry& entry : cores_[core].writeSet.entries()) {
      const Done loaded = cores_[core].join.add();
      if (lookUp(*entry.slot, loaded)) loaded();
    }
    context_.host.after(requireDelay("commitLatency", commitLatency(core)), arrived);
  });
  state.join.then([this, core] {
    journal_.whenRoom(cores_[core].writeSet.entries().size(), [this, core] { appendGroup(core); });
  });
}

void Ssp::appendGroup(CoreId core) {
  Core& state = cores_[core];
  state.group.clear();
  for (const auto& [slot, updated] : state.writeSet.entries()) {
    slot->committed ^= updated;
    state.group.push_back(
        {Record::kUpdate, slot->id, {slot->home, slot->shadow, recordedBitmap(*slot)}, {}, false});
  }
  journal_.append(state.group, [this, core] {
    for (const Record& record : cores_[core].group) {
      cache_.slots()[record.slot].durable = record.image.bitmap;
    }
    finish(core);
  });
  journal_.flush();
}

void Ssp::abort(CoreId core, const std::vector<Line>& lines, Done done) {
  Core& state = cores_[core];
  state.done = std::move(done);
  std::vector<NvAddr> speculative;
  speculative.reserve(lines.size());
  for (const Line line : lines) speculative.push_back(locate(line));
  for (const auto& [slot, updated] : state.writeSet.entries()) {
    for (unsigned index = 0; index < kPageLines; index += unitLines()) {
      const uint64_t unit = unitOf(lineOf(slot->page, index), unitLines());
      if ((updated & unit) != 0) flips_.send(core, *slot, unit, state.join.add());
    }
  }
  for (size_t i = 0; i < lines.size(); ++i) context_.host.discard(lines[i], speculative[i]);
  state.join.then([this, core] { finish(core); });
}

void Ssp::finish(CoreId core) {
  Core& state = cores_[core];
  for (const WriteSetBuffer::Entry& entry : state.writeSet.entries()) {
    unpin(*entry.slot, core);
    consolidator_.consider(*entry.slot);
  }
  state.writeSet.clear();
  std::exchange(state.done, nullptr)();
}

void Ssp::evicted(Line line, NvAddr cachedAs, const LineData& data) {
  if (const Slot* slot = context_.checking ? cache_.find(pageOf(line)) : nullptr) {
    const bool speculative = ((slot->newest() ^ slot->committed) & bitOf(line)) != 0;
    if (speculative && cachedAs == slot->locate(line, slot->durable)) {
      throw CheckFailed("I3: speculative bytes go to the side that recovery would pick");
    }
  }
  Design::evicted(line, cachedAs, data);
}

}  // namespace sspsim::ssp
