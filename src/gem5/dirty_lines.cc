#include "gem5/dirty_lines.h"

#include <algorithm>

namespace sspsim::gem5_host {

Hardware::Fill DirtyLines::fetch(Line line) const {
  if (const Dirty* dirty = dirty_.find(line)) return {dirty->source, dirty->data};
  return hardware_.fetch(line, hardware_.design().locate(line));
}

const LineData& DirtyLines::newest(Line line) const { return fetch(line).data; }

NvAddr DirtyLines::source(Line line) const { return fetch(line).source; }

bool DirtyLines::isPrivateTo(Line line, CoreId core) const {
  const Dirty* dirty = dirty_.find(line);
  return core != kController && dirty != nullptr && dirty->soleUser == core;
}

void DirtyLines::loading(Line line, CoreId core) {
  Dirty* dirty = dirty_.find(line);
  if (dirty != nullptr && dirty->soleUser != core) dirty->soleUser = kController;
}

LineData& DirtyLines::change(Line line, CoreId core) {
  if (checking_) changedAt_[line] = gem5::curTick();
  Dirty* dirty = dirty_.find(line);
  if (dirty == nullptr) {
    const Hardware::Fill fill = fetch(line);
    dirty = &(dirty_[line] = {fill.data, fill.source});
  }
  dirty->soleUser = core;
  return dirty->data;
}

void DirtyLines::stored(Line line, CoreId core, PacketPtr store) {
  if (hardware_.design().watchesStores()) {
    hardware_.storing(core, line, store->getOffset(kLineBytes), store->getSize());
  }
  store->writeDataToBlock(bytesOf(change(line, core)), kLineBytes);
}

void DirtyLines::overwrite(Line line, CoreId core, const LineData& data) {
  change(line, core) = data;
}

void DirtyLines::retag(Line line, NvAddr from, NvAddr to) {
  const Dirty* dirty = dirty_.find(line);
  const LineData data = dirty != nullptr ? dirty->data : hardware_.fetch(line, from).data;
  if (dirty != nullptr) {
    dirty_.erase(line);
    hardware_.evicted(line, from, data);
  }
  if (from != to) dirty_[line] = {data, from};
}

void DirtyLines::discard(Line line) {
  if (checking_) changedAt_[line] = gem5::curTick();
  dirty_.erase(line);
}

void DirtyLines::clean(Line line) {
  const Dirty* dirty = dirty_.find(line);
  if (dirty == nullptr) return;
  const LineData data = dirty->data;
  dirty_.erase(line);
  hardware_.evicted(line, hardware_.design().locate(line), data);
}

std::vector<Line> DirtyLines::all() const {
  std::vector<Line> lines;
  dirty_.forEach([&](Line line, const Dirty& /*dirty*/) { lines.push_back(line); });
  std::sort(lines.begin(), lines.end());
  return lines;
}

bool DirtyLines::claimedByOther(Line line, CoreId core) const {
  const Claim* claim = claims_.find(line);
  return claim != nullptr && claim->core != core;
}

void DirtyLines::claim(Line line, CoreId core) {
  Claim& claim = claims_[line];
  claim.core = core;
  ++claim.stores;
}

void DirtyLines::release(Line line) {
  Claim& claim = *claims_.find(line);
  if (--claim.stores != 0) return;
  const std::vector<Done> waiters = std::move(claim.waiters);
  claims_.erase(line);
  for (const Done& waiter : waiters) waiter();
}

void DirtyLines::whenUnclaimed(Line line, Done done) {
  if (Claim* claim = claims_.find(line)) {
    claim->waiters.push_back(std::move(done));
  } else {
    done();
  }
}

// A load that overlaps a store in time may see either value.
void DirtyLines::checkLoad(Line line, PacketPtr load) const {
  if (!checking_ || claims_.find(line) != nullptr) return;
  const gem5::Tick* changed = changedAt_.find(line);
  if (changed != nullptr && *changed >= load->req->time()) return;
  const uint8_t* expected = bytesOf(newest(line)) + load->getOffset(kLineBytes);
  if (std::memcmp(load->getConstPtr<uint8_t>(), expected, load->getSize()) != 0) {
    throw CheckFailed("a load from " + guestAddress(line) + " did not get the newest bytes");
  }
}

}  // namespace sspsim::gem5_host
