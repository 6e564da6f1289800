#include "persist/redo/async_redo.h"

namespace sspsim {
namespace {

const Stat kMostCopies{"redo.max_copies", "lines",
                       "The most lines that redo-async's controller held at once, each from its "
                       "log write until it was home."};
const Stat kMostCommits{"redo.max_commits", "sections",
                        "The most commits that redo-async's controller tracked at once on their "
                        "way home."};

}  // namespace

Admission AsyncRedo::firstStore(CoreId core, Line line) {
  return holdsStores_ && !awaitHome(core) ? Admission::kWait : Redo::firstStore(core, line);
}

void AsyncRedo::abort(CoreId core, const std::vector<Line>& lines, Done done) {
  for (const Entry& entry : entriesOf(core)) copies_ -= entry.logged ? 1 : 0;
  Redo::abort(core, lines, std::move(done));
}

void AsyncRedo::firstLogged() { context_.stats.raise(kMostCopies, ++copies_); }

void AsyncRedo::sendHome(CoreId core, uint64_t number, const Entry& entry, NvAddr /*inLog*/) {
  context_.stats.raise(kMostCommits, commitsUnderWay());
  writeHome(core, entry.line, entry.data, [this, number] {
    --copies_;
    reachedHome(number);
  });
}

}  // namespace sspsim
