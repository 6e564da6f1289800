#include "persist/ssp/journal.h"

#include <algorithm>

namespace sspsim::ssp {
namespace {

const Parameter kPacking{"ssp.journal_packing",
                         {"aligned", "packed"},
                         "After a flush the journal pads its line (aligned), or goes on in it and "
                         "writes it again (packed)."};
const Stat kRecords{"ssp.journal_records", "records", "Records appended, padding aside."};
const Stat kFullStalls{"ssp.journal_stalls", "groups", "Appends that found the journal full."};

std::string describe(const Record& record) {
  const std::string what = record.kind == Record::kRelease
                               ? "RELEASE of page " + guestAddress(record.page)
                               : "UPDATE to bitmap " + hex(record.image.bitmap);
  return what + ", slot " + std::to_string(record.slot) + ", frames " +
         hex(raw(record.image.home)) + " and " + hex(raw(record.image.shadow)) +
         (record.end ? ", END" : "");
}

}  // namespace

Journal::Journal(const Context& context, const Format& format, Done changed)
    : context_(context),
      format_(format),
      changed_(std::move(changed)),
      aligned_(context.settings[kPacking] == 0),
      tail_(context.nvram.readWord(format.tail)),
      durable_(tail_),
      issued_(tail_),
      head_(tail_),
      buffer_(context.nvram.read(lineStart(format.recordAt(tail_)))) {}

// Whole lines are written, so the head's line must stay clear of the tail's.
bool Journal::fits(size_t records) const {
  return roundUp(head_ + records, kLineRecords) - (tail_ - tail_ % kLineRecords) <=
         format_.capacity;
}

void Journal::whenRoom(size_t records, Done append) {
  if (hasRoom(records)) {
    append();
    return;
  }
  ++context_.stats[kFullStalls];
  askers_.emplace_back(records, std::move(append));
  flush();
  changed_();
}

void Journal::append(const std::vector<Record>& group, Done durable) {
  context_.stats[kRecords] += group.size();
  const Position end = head_ + group.size();
  groups_.emplace_back(end, std::move(durable));
  for (Record record : group) {
    record.end = head_ + 1 == end;
    context_.host.trace(Topic::kJournal, kController, [&] {
      return "record " + std::to_string(head_) + ": " + describe(record);
    });
    put(record);
  }
}

void Journal::flush() {
  if (issued_ == head_) return;
  if (!aligned_) writeBuffer();
  while (issued_ != head_) put({Record::kPad, 0, {}, {}, true});
}

void Journal::put(const Record& record) {
  const bool lap = format_.lapAt(head_);
  const unsigned word = wordOf(format_.recordAt(head_));
  // Zeros would pass for records on every other lap.
  if (word == 0) buffer_.fill(Record::blank(!lap));
  const Record::Words words = record.encode(lap, format_.frameBits);
  std::copy(words.begin(), words.end(), buffer_.begin() + word);
  bufferHasCommit_ |= record.kind == Record::kUpdate;
  if (++head_ % kLineRecords == 0) writeBuffer();
}

void Journal::writeBuffer() {
  issued_ = head_;
  writes_.push_back({head_, false});
  const Cause cause = std::exchange(bufferHasCommit_, false) ? Cause::kJournal : Cause::kRelease;
  context_.nvram.write(lineStart(format_.recordAt(head_ - 1)), buffer_, cause,
                       [this, upTo = head_] { written(upTo); });
}

// Banks finish in any order, and a group counts only when all before it is durable too.
void Journal::written(Position upTo) {
  for (LineWrite& write : writes_) write.durable |= write.upTo == upTo;
  for (; !writes_.empty() && writes_.front().durable; writes_.pop_front()) {
    durable_ = writes_.front().upTo;
    context_.host.trace(Topic::kJournal, kController,
                        [&] { return "durable up to record " + std::to_string(durable_); });
  }
  while (!groups_.empty() && groups_.front().first <= durable_) {
    const Done durable = std::move(groups_.front().second);
    groups_.pop_front();
    durable();
  }
  changed_();
}

void Journal::unpin(Position position) {
  pinned_.erase(position);
  changed_();
}

Position Journal::checkpointLimit() const {
  return pinned_.empty() ? durable_ : std::min(durable_, *pinned_.begin());
}

void Journal::truncate(Position tail) {
  tail_ = tail;
  context_.host.trace(Topic::kJournal, kController,
                      [&] { return "checkpointed up to record " + std::to_string(tail); });
  while (!askers_.empty() && fits(askers_.front().first)) {
    const Done append = std::move(askers_.front().second);
    askers_.pop_front();
    append();
  }
  if (full()) flush();
}

}  // namespace sspsim::ssp
