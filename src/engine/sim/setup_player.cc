#include "engine/sim/setup_player.h"

#include "engine/modules/runtime/notes.h"
#include "engine/os/kernel.h"
#include "engine/sim/parking.h"
#include "engine/sim/setup_store.h"

namespace sspsim::engine {

SetupPlayer::SetupPlayer(Services& services, Thread& thread, const PageFile& file)
    : SetupTap(services, thread), file_(file) {
  file.place(kFirstLogPage, kFirstLogPage + kMostLogBytes / kPageBytes,
             reinterpret_cast<uint8_t*>(log_.data()));
}

void SetupPlayer::get(void* to, size_t size) {
  std::memcpy(to, &log_[position_], size);
  position_ += roundUp(size, kWordBytes) / kWordBytes;
}

void SetupPlayer::expect(uint64_t word) {
  if (next() != word) throw SetupDiffers(mix(position_) ^ word);
}

void SetupPlayer::reading(GuestAddr start, uint64_t bytes) {
  if (!inCall_) return;
  expect(headingOf(start, bytes));
  get(space_.bytes(start), bytes);
}

void SetupPlayer::play() {
  for (uint64_t heading = next(); heading != kEnd; heading = next()) playCall(heading);
  detach();
  place(file_);
  playEnd();
}

void SetupPlayer::note(uint64_t note, uint64_t value) {
  const Cycle time = std::max(thread_.now(), services_.get<Machine>().now());
  services_.get<Notes>().apply(thread_, note, value, time);
}

void SetupPlayer::playCall(uint64_t heading) {
  const auto call = static_cast<Call>(heading & 0xf);
  const uint64_t address = heading >> 8;
  const unsigned needed = heading >> 4 & 0xf;
  if (call != Call::kTranslate) catchUp();
  switch (call) {
    case Call::kTranslate:
      space_.translate(address, needed);
      return;
    case Call::kPageFault:
      try {
        return services_.get<PageFaults>().handle(thread_, PageFault(address, needed));
      } catch (const GuestError&) {
        return signalled();  // The guest itself will show where.
      }
    case Call::kSyscall:
      for (const Register name : kCallRegisters) thread_.executor().set(name, next());
      return services_.get<Kernel>().syscall(thread_);
    case Call::kRequest:
      return note(HOST_NOTE_REQUEST, address);
    case Call::kTimestamp:
      return expect(takeDigest(mix(clock_.readingAt(thread_.now())) + thread_.core().id()));
  }
}

void SetupPlayer::playEnd() {
  for (uint64_t notes = next(); notes > 0; --notes) {
    const uint64_t which = next();
    note(which, next());
    note(which, next());
  }
  catchUp();
  Executor& executor = thread_.executor();
  executor.continueAt(next());
  if (next() != 0) services_.get<ParkingPolicy>().noteRtm();
  for (unsigned i = 0; i < kRegisters; ++i) executor.set(generalRegister(i), next());
  FloatState floats{};
  get(&floats, sizeof floats);
  executor.setFloats(floats);
}

}  // namespace sspsim::engine
