#include "engine/sim/setup_recorder.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "engine/os/threads/timers.h"
#include "engine/sim/parking.h"

namespace sspsim::engine {
namespace {

// A shorter set-up is run again sooner than it is saved and loaded.
constexpr uint64_t kLeastInstructions = 5000000;

}  // namespace

SetupRecorder::SetupRecorder(Services& services, Thread& thread, SetupStore& store)
    : SetupTap(services, thread), store_(store), firstInstruction_(clock_.instructions()) {}

void SetupRecorder::put(const void* bytes, size_t size) {
  const size_t at = log_.size();
  log_.resize(at + roundUp(size, kWordBytes) / kWordBytes);
  std::memcpy(log_.data() + at, bytes, size);
}

void SetupRecorder::enter(Call call, uint64_t address, unsigned needed) {
  inCall_ = true;
  callStart_ = log_.size();
  log_.push_back(address << 8 | needed << 4 | raw(call));
  if (call != Call::kTranslate) log_.push_back(clock_.instructions());
  if (call != Call::kSyscall) return;
  for (const Register name : kCallRegisters) log_.push_back(thread_.executor().get(name));
}

void SetupRecorder::leave(uint64_t answer, bool changed) {
  log_.push_back(takeDigest(answer));
  if (!changed) log_.resize(callStart_);
  if (log_.size() * kWordBytes > kMostLogBytes || services_.get<Timers>().anyRunning()) {
    stop(SetupStore::Ending::kUnshareable);
  }
}

void SetupRecorder::reading(GuestAddr start, uint64_t bytes) {
  if (!inCall_ || log_.size() * kWordBytes > kMostLogBytes) return;
  log_.push_back(headingOf(start, bytes));
  put(space_.bytes(start), bytes);
}

void SetupRecorder::noted(uint64_t note, uint64_t value) {
  Note& kept = notes_[note];
  kept = {notesMade_++, std::max(kept.largest, value), value};
}

void SetupRecorder::finish() {
  if (space_.tap() != this) return;
  if (clock_.instructions() - firstInstruction_ < kLeastInstructions) {
    return stop(SetupStore::Ending::kNotWorthSaving);
  }
  // A call that starts a thread has done nothing yet. Any other is the program's exit.
  const uint64_t number = thread_.executor().get(Register::kRax);
  if (inCall_ && number != SYS_clone && number != SYS_clone3) {
    return stop(SetupStore::Ending::kUnshareable);
  }
  if (inCall_) log_.resize(callStart_);
  putEnd();
  stop(save() ? SetupStore::Ending::kSaved : SetupStore::Ending::kUnshareable);
}

void SetupRecorder::putEnd() {
  std::map<uint64_t, std::array<uint64_t, 3>> inOrder;
  notes_.forEach([&](uint64_t note, const Note& kept) {
    inOrder[kept.order] = {note, kept.largest, kept.latest};
  });
  log_.insert(log_.end(), {kEnd, inOrder.size()});
  for (const auto& [order, words] : inOrder) put(words.data(), sizeof words);

  const Executor& executor = thread_.executor();
  // A block's instructions are counted as it starts, and the rest of this one will start again.
  const Block& block = *executor.block();
  const uint64_t rest = &block.instructions.back() - block.instructionAt(executor.pc()) + 1;
  log_.insert(log_.end(), {clock_.instructions() - rest, executor.pc(),
                           services_.get<ParkingPolicy>().hasSeenRtm() ? 1U : 0U});
  for (unsigned i = 0; i < kRegisters; ++i) log_.push_back(executor.get(generalRegister(i)));
  const FloatState floats = executor.floats();
  put(&floats, sizeof floats);
}

bool SetupRecorder::save() {
  using PageData = LineStore::PageData;
  if (log_.size() * kWordBytes > kMostLogBytes) return false;
  constexpr size_t kPageWords = kPageBytes / kWordBytes;
  log_.resize(roundUp(log_.size(), kPageWords));
  LineStore pages;
  uint64_t count = 0;
  for (; count < log_.size() / kPageWords; ++count) {
    pages.borrow(kFirstLogPage + count, *reinterpret_cast<PageData*>(&log_[count * kPageWords]));
  }
  space_.forEachTouched([&](GuestAddr page) {
    pages.borrow(raw(page) / kPageBytes, *reinterpret_cast<PageData*>(space_.bytes(page)));
    ++count;
  });
  int descriptor = SetupStore::kNone;
  services_.get<RunLoop>().onHostStack([&] { descriptor = store_.reserve(count * kPageBytes); });
  if (descriptor == SetupStore::kNone) return false;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(dup(descriptor), "wb"),
                                                             std::fclose);
  if (!file || !PageFile::write(file.get(), kChecksumSeed, pages)) return false;
  try {
    place(PageFile(descriptor, 0, kChecksumSeed));  // This run shares the pages too.
  } catch (const PageFile::Damaged&) {
    return false;
  }
  return true;
}

void SetupRecorder::stop(SetupStore::Ending ending) {
  detach();
  log_ = std::vector<uint64_t>();
  services_.get<RunLoop>().onHostStack([&] { store_.finish(ending); });
}

}  // namespace sspsim::engine
