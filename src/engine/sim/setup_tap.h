#pragma once

#include "engine/base/services.h"
#include "engine/os/threads/thread.h"
#include "persist/page_file.h"

namespace sspsim::engine {

// What recording a set-up and playing it back have in common.
//
// A saved set-up is a PageFile. It has each page that the guest has touched, under its GuestAddr,
// and a log of words. A call is logged as a heading; but for kTranslate, the count of instructions;
// a system call's registers; the guest's bytes that the kernel read, each range after a heading;
// and a digest of the answer and of the bytes that it wrote. After kEnd come the notes, and the
// thread.
class SetupTap : public KernelTap {
 public:
  // Of all DRAM that is in use, and the thread's registers.
  static uint64_t digestOf(Services& services, Thread& thread);

  SetupTap(const SetupTap&) = delete;
  SetupTap& operator=(const SetupTap&) = delete;
  ~SetupTap() override { detach(); }

  bool inCall() const override { return inCall_; }
  void wrote(GuestAddr start, uint64_t bytes) override;

 protected:
  static constexpr uint64_t kEnd = ~uint64_t{0};
  static constexpr uint64_t kFirstLogPage = kDoorbellBase / kPageBytes + 1;
  static constexpr size_t kMostLogBytes = 128 * kMiB;
  static constexpr unsigned kRegisters = raw(Register::kGsBase) + 1;
  static constexpr std::array kCallRegisters{Register::kRax, Register::kRdi, Register::kRsi,
                                             Register::kRdx, Register::kR10, Register::kR8,
                                             Register::kR9,  Register::kRsp};

  SetupTap(Services& services, Thread& thread);

  static uint64_t headingOf(GuestAddr start, uint64_t bytes) { return raw(start) << 20 | bytes; }
  void detach();
  // Ends the call.
  uint64_t takeDigest(uint64_t answer);
  // The guest's pages become the file's.
  void place(const PageFile& file);

  Services& services_;
  Thread& thread_;
  AddressSpace& space_;
  GuestClock& clock_;
  bool inCall_ = false;

 private:
  uint64_t written_ = 0;
};

}  // namespace sspsim::engine
