// An example that derives from `redo-async`: a redo log of words, not of lines.
//
// It watches the stores to learn which words of a line have changed, and at commit packs only those
// into the log. The commit records, truncation, the way home and the planted faults are inherited.
#include "persist/redo/variant.h"

namespace {

using namespace sspsim;

const OwnCause kWords{"word_log", Cause::kLog, "Lines of packed words in word-log's log."};
const Parameter kFillLatency{"word_log.fill_latency",
                             Kind::kCycles,
                             2,
                             {0, 100000},
                             "What a miss spends on asking whether the controller holds its line."};

// For each line the log has one word with its number and a bit for each changed word, and then
// those words. That is nine at most, which is the room that the redo log gives a line.
constexpr uint64_t kAllWords = (1 << kLineWords) - 1;

class WordLog : public AsyncRedo {
 public:
  using AsyncRedo::AsyncRedo;

  bool watchesStores() const override { return true; }
  void storing(CoreId /*core*/, Line line, unsigned offset, unsigned size) override {
    if (openEntry(line) == nullptr) return;
    for (unsigned word = offset / kWordBytes; word * kWordBytes < offset + size; ++word) {
      changed_[line] |= uint64_t{1} << word;
    }
  }

  // Replayed words must land on the rest of their line. So while a plain store's bytes may not
  // have reached home, all of the line is logged.
  Admission firstStore(CoreId core, Line line) override {
    const Admission admission = AsyncRedo::firstStore(core, line);
    if (admission == Admission::kAdmitted) changed_[line] = plain_.find(line) ? kAllWords : 0;
    return admission;
  }
  void evicted(Line line, NvAddr cachedAs, const LineData& data) override {
    AsyncRedo::evicted(line, cachedAs, data);
    if (openEntry(line) != nullptr) return;
    plain_[line] = true;
    context_.nvram.whenDurable(line, [this, line] { plain_.erase(line); });
  }

  // The log has no whole lines, so an open section's line is read back from the controller's copy.
  NvAddr fillSource(Line /*line*/, NvAddr cachedAs) const override { return cachedAs; }
  const LineData* heldBack(Line line) const override {
    const Entry* entry = openEntry(line);
    return entry != nullptr && entry->logged ? &entry->data : nullptr;
  }
  Cycle chargeFill(Line /*line*/) override { return fillLatency_; }

  void abort(CoreId core, const std::vector<Line>& lines, Done done) override {
    for (const Line line : lines) changed_.erase(line);
    AsyncRedo::abort(core, lines, std::move(done));
  }

 protected:
  void logEntry(CoreId /*core*/, uint32_t /*entry*/) override {}
  void logAddresses(CoreId /*core*/, size_t /*last*/) override {}
  void logRest(CoreId core) override {
    std::vector<uint64_t> words;
    for (const Entry& entry : entriesOf(core)) {
      const uint64_t changed = changed_[entry.line];
      changed_.erase(entry.line);
      words.push_back(raw(entry.line) << kLineWords | changed);
      forEachBit(changed, [&](unsigned word) { words.push_back(entry.data[word]); });
    }
    words.resize(roundUp(words.size(), kLineWords));
    for (size_t first = 0; first < words.size(); first += kLineWords) {
      LineData packed;
      std::copy_n(&words[first], kLineWords, packed.begin());
      writeLog(core, first / kLineWords, packed, kWords);
    }
  }

 private:
  const Cycle fillLatency_ = context_.settings[kFillLatency];
  FlatMap<Line, uint64_t> changed_;  // For the lines of open sections.
  FlatMap<Line, bool> plain_;        // Lines that are on their way home from the caches.
};

class WordRecovery : public RedoRecovery {
 public:
  using RedoRecovery::RedoRecovery;

 protected:
  void replay(RecoveryIo& io, const RedoLog::Commit& commit) const override {
    uint64_t taken = 0;
    const auto next = [&] {
      const uint64_t word = taken++;
      return io.read(log_.at(commit.core, commit.start + word / kLineWords))[word % kLineWords];
    };
    for (uint64_t entry = 0; entry < commit.entries; ++entry) {
      const uint64_t header = next(), line = header >> kLineWords;
      if (line >= layout_.heapPages * kPageLines) throw RunFailed("the log leaves the heap");
      LineData data = io.read(NvAddr{line * kLineBytes});
      forEachBit(header & kAllWords, [&](unsigned word) { data[word] = next(); });
      io.write(NvAddr{line * kLineBytes}, data);
    }
  }
};

const RedoVariant<WordLog, WordRecovery> kWordLog{
    "word-log", "A redo log that holds only the words that a section changed."};

}  // namespace
