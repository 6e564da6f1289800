#pragma once

#include "persist/redo/redo.h"

namespace sspsim {

// The controller keeps a copy of each line that it logs, and writes that home once the commit
// record is durable. The caches take no part, so the core's next sections need not wait.
class AsyncRedo : public Redo {
 public:
  // With `holdsStores` a section's first store does wait, until the last commit is home.
  explicit AsyncRedo(const Context& context, bool holdsStores = false)
      : Redo(context), holdsStores_(holdsStores) {}

  Admission firstStore(CoreId core, Line line) override;
  void abort(CoreId core, const std::vector<Line>& lines, Done done) override;

 protected:
  void firstLogged() override;
  void sendHome(CoreId core, uint64_t number, const Entry& entry, NvAddr inLog) override;

 private:
  const bool holdsStores_;
  uint64_t copies_ = 0;
};

}  // namespace sspsim
