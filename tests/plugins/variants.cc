// Designs that derive from the built-in ones, some of them with the mistakes that a newcomer makes.
#include <stdexcept>

#include "persist/redo/variant.h"
#include "persist/ssp/variant.h"
#include "persist/undo/variant.h"

namespace {

using namespace sspsim;

const OwnCause kEntries{"entries", Cause::kLog, "The log's writes, by another name."};
const Stat kBytes{"watched.bytes", "bytes", "Stored to the heap."};
const Stat kOffsets{"watched.offsets", "bytes", "The offsets of those stores, summed."};
const Parameter kFill{"watched.fill", Kind::kCycles, 0, {0, 10000}, "Added to each fill."};

struct Watched : Undo {
  using Undo::Undo;
  bool watchesStores() const override { return true; }
  void storing(CoreId /*core*/, Line /*line*/, unsigned offset, unsigned size) override {
    context_.stats[kBytes] += size;
    context_.stats[kOffsets] += offset;
  }
  Cycle chargeFill(Line /*line*/) override { return context_.settings[kFill]; }
  void writeLog(NvAddr address, const LineData& data, Done durable) override {
    context_.nvram.write(address, data, kEntries, std::move(durable));
  }
};

struct NeverDone : CachedRedo {
  using CachedRedo::CachedRedo;
  void commit(CoreId /*core*/, const std::vector<Line>& /*lines*/, Done /*done*/) override {}
};

struct NeverWakes : Undo {
  using Undo::Undo;
  Admission firstStore(CoreId /*core*/, Line /*line*/) override { return Admission::kWait; }
};

struct DoneTwice : Undo {
  using Undo::Undo;
  void commit(CoreId core, const std::vector<Line>& lines, Done done) override {
    done();
    Undo::commit(core, lines, done);
  }
};

struct Throws : Undo {
  using Undo::Undo;
  Gate beginSection(CoreId /*core*/) override { throw std::out_of_range("no such entry"); }
};

struct TooEarly : Undo {
  using Undo::Undo;
  Gate beginSection(CoreId core) override { return Gate::pass(Cycle{core} - 5); }
};

const Parameter kPool{"at_hand.pool", Kind::kCount, 0, {0, 100}, "Extra slots."};

struct AtHand : ssp::Ssp {
  using Ssp::Ssp;
  static uint64_t extraSlots(const Settings& settings) { return settings[kPool]; }
  bool lookUp(const ssp::Slot& /*slot*/, Done loaded) override {
    loaded();
    return false;
  }
  bool wantsConsolidation(size_t /*available*/) const override { return false; }
};

const ssp::SspVariant<AtHand> kAtHand{"at-hand",
                                      "It has every slot, and consolidates unwillingly."};
const UndoVariant<Watched> kWatched{"watched", "Undo, which counts its stores."};
const RedoVariant<NeverDone> kNeverDone{"never-done", "It forgets to finish a commit."};
const UndoVariant<NeverWakes> kNeverWakes{"never-wakes", "It forgets to wake a core."};
const UndoVariant<DoneTwice> kDoneTwice{"done-twice", "It finishes a commit twice."};
const UndoVariant<Throws> kThrows{"throws", "It throws an exception."};
const UndoVariant<TooEarly> kTooEarly{"too-early", "Its delay goes below zero."};

}  // namespace
