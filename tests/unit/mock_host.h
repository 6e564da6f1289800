#pragma once

#include <deque>
#include <map>
#include <random>

#include "persist/hardware.h"

namespace sspsim::test {

// As unkind a host as host.h allows: any pending request may be the next to complete, and any dirty
// line the next to be evicted. It has one cache, which all cores share.
class MockHost : public Host {
 public:
  MockHost(const std::string& design, const Settings& settings, unsigned seed)
      : random_(seed), hardware(*this, DesignInfo::named(design).parts, settings, stats, {}) {}

  unsigned below(size_t bound) { return random_() % bound; }

  // Completes one request, if there is any. Half of the time the oldest are kept waiting.
  bool step() {
    if (pending_.empty()) return false;
    const size_t pick = below(2) == 0 ? pending_.size() - 1 : below(pending_.size());
    const Done done = std::move(pending_[pick]);
    pending_.erase(pending_.begin() + static_cast<ptrdiff_t>(pick));
    ++now_;
    done();
    return true;
  }
  void finish() {
    while (step()) {
    }
  }
  void evictAny() {
    if (cache_.empty()) return;
    clean(std::next(cache_.begin(), below(cache_.size()))->first, Copies::kInvalidate);
  }

  // Each is false, and has done nothing, if the core must wait for wake() and ask again.
  bool load(CoreId core, Line line, LineData& data) {
    const TlbEntry* entry = translate(core, line);
    if (entry != nullptr) data = cached(line, entry->locate(line)).data;
    return entry != nullptr;
  }
  bool store(CoreId core, Line line, const LineData& data) {
    TlbEntry* entry = translate(core, line);
    if (entry == nullptr) return false;
    if ((entry->updated & bitOf(line)) == 0 && !hardware.store(core, *entry, line).open) {
      return false;
    }
    cached(line, entry->locate(line)) = {line, data, true};
    return true;
  }

  Cycle now() const override { return now_; }
  void after(Cycle /*delay*/, Done done) override { pending_.push_back(std::move(done)); }
  void wake(CoreId core) override { asleep[core] = false; }
  void sendToController(CoreId /*from*/, Done arrived) override { after(0, std::move(arrived)); }
  void sendToAll(CoreId /*from*/, Line /*about*/, Done arrived) override {
    after(0, std::move(arrived));
  }
  LineData peek(Line line) override {
    const auto found = cache_.find(locate(line));
    return found != cache_.end() ? found->second.data : hardware.fetch(line, locate(line)).data;
  }
  void writeBack(CoreId /*from*/, Line line, Copies copies, Done done) override {
    after(0, [this, line, copies, done = std::move(done)] {
      clean(locate(line), copies);
      after(0, done);
    });
  }
  void retag(CoreId /*core*/, Line line, NvAddr from, NvAddr to) override {
    const LineData data = peek(line);
    clean(from, Copies::kInvalidate);
    if (from != to) cache_[to] = {line, data, true};
  }
  void move(Line /*line*/, NvAddr from, NvAddr to) override {
    auto copy = cache_.extract(from);
    if (copy.empty()) return;
    copy.key() = to;
    cache_.insert(std::move(copy));
  }
  void discard(Line /*line*/, NvAddr at) override { cache_.erase(at); }
  void overwrite(CoreId /*core*/, Line line, const LineData& data) override {
    cache_[locate(line)] = {line, data, true};
  }
  void readNvram(NvAddr /*address*/, Done done) override { after(0, std::move(done)); }
  // Each step takes the address's oldest write, whichever write it was scheduled for.
  void writeNvram(NvAddr address, WriteId id) override {
    writes_[address].issued.push_back(id);
    after(0, [this, &writes = writes_[address]] {
      writes.accepted.push_back(take(writes.issued));
      hardware.nvram().accepted(writes.accepted.back());
      after(0, [this, &writes] { hardware.nvram().completed(take(writes.accepted)); });
    });
  }
  void readDram(uint64_t /*offset*/, Done done) override { after(0, std::move(done)); }
  void writeDram(uint64_t /*offset*/) override {}

  // NVRAM as a power cut would leave it, with none of the writes that are in flight.
  LineStore survivors() {
    LineStore nvram = hardware.nvram().array().copy();
    for (const auto& [address, copy] : cache_) {
      if (copy.dirty && hardware.nvram().cachesAreDurable() && hardware.drainsInPlace(copy.line)) {
        nvram.at(raw(address)) = copy.data;
      }
    }
    return nvram;
  }

 private:
  struct Copy {
    Line line;
    LineData data;
    bool dirty;
  };
  struct Writes {
    std::deque<WriteId> issued, accepted;
  };

  static WriteId take(std::deque<WriteId>& ids) {
    const WriteId id = ids.front();
    ids.pop_front();
    return id;
  }
  NvAddr locate(Line line) const { return hardware.design().locate(line); }

  TlbEntry* translate(CoreId core, Line line) {
    const TlbKey key = heapKey(pageOf(line));
    if (hardware.tlb(core).find(key) == nullptr && !hardware.fillTlb(core, key).open) {
      return nullptr;
    }
    TlbEntry* entry = hardware.tlb(core).access(key);
    return (entry->flipping & bitOf(line)) == 0 ? entry : nullptr;
  }
  Copy& cached(Line line, NvAddr address) {
    const Copy filled{line, hardware.fetch(line, address).data, false};
    return cache_.try_emplace(address, filled).first->second;
  }
  void clean(NvAddr address, Copies copies) {
    const auto found = cache_.find(address);
    if (found == cache_.end()) return;
    const Copy copy = found->second;
    found->second.dirty = false;
    if (copies == Copies::kInvalidate) cache_.erase(found);
    if (copy.dirty) hardware.evicted(copy.line, address, copy.data);
  }

  std::mt19937 random_;
  Cycle now_ = 0;
  std::vector<Done> pending_;
  std::map<NvAddr, Copy> cache_;
  std::map<NvAddr, Writes> writes_;

 public:
  std::array<bool, kMaxCores> asleep{};
  Stats stats;
  Hardware hardware;
};

}  // namespace sspsim::test
