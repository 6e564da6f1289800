#include "engine/modules/recow/object_views.h"

#include <fcntl.h>
#include <recow/obj_abi.h>

#include "engine/os/threads/process.h"

namespace sspsim::engine {

Kernel::Result Kernel::objectCall(const Call& call) {
  const auto& [view, b, c, d, e, f] = call.argument;
  switch (call.number) {
    case OBJ_MAP:
      views_.map(view, b, static_cast<int>(c), d, e);
      return 0;
    case OBJ_REMAP:
      views_.remap(call.thread, view, b, c);
      return 0;
    case OBJ_UNMAP:
      views_.unmap(call.thread, view);
      return 0;
    default:
      return std::nullopt;
  }
}

const ObjectViews::View& ObjectViews::find(uint64_t start) const {
  const auto found = views_.find(start);
  if (found == views_.end()) throw SyscallError{EINVAL};
  return found->second;
}

void ObjectViews::map(uint64_t start, uint64_t bytes, int fd, uint64_t offset, uint64_t table) {
  Kernel& kernel = process_.kernel;
  if ((kernel.files.flags(fd) & O_ACCMODE) == O_WRONLY) throw SyscallError{EACCES};
  const Dax::Handle file = kernel.files.daxFile(fd);
  if (!file) throw SyscallError{ENODEV};
  if (start == 0 || bytes == 0 || (start | bytes | offset) % kPageBytes != 0 ||
      offset > file->size || bytes > file->size - offset || table % sizeof(uint32_t) != 0) {
    throw SyscallError{EINVAL};
  }
  if (start > Program::kStackTop - bytes) throw SyscallError{ENOMEM};
  if (!process_.program.space.isFree(start, bytes)) throw SyscallError{EEXIST};
  kernel.dax.map(*file, offset, start, bytes, PROT_READ);
  views_[start] = {file, bytes, offset, table};
}

void ObjectViews::remap(Thread& thread, uint64_t start, uint64_t list, uint64_t count) {
  const View view = find(start);
  if (count > OBJ_MOST_MOVES) throw SyscallError{E2BIG};
  std::vector<obj_move> moves(count);
  thread.copyIn(moves.data(), list, count * sizeof(obj_move));

  AddressSpace& space = process_.program.space;
  const auto slotOf = [&](const obj_move& move) {
    return view.table + uint64_t{move.page} * sizeof(uint32_t);
  };
  for (const obj_move& move : moves) {
    if (move.page >= view.bytes / kPageBytes ||
        view.offset / kPageBytes + move.frame >= view.file->size / kPageBytes) {
      throw SyscallError{EINVAL};
    }
    const auto slot = space.translate(slotOf(move), PROT_WRITE);
    if (!slot || !inDram(slot->address)) throw SyscallError{EFAULT};
  }
  for (const obj_move& move : moves) {
    const uint64_t page = start + uint64_t{move.page} * kPageBytes;
    // Every page of a view has a page-table entry, so each costs as one that is in use.
    space.translate(page, PROT_READ);
    process_.kernel.dax.map(*view.file, view.offset + uint64_t{move.frame} * kPageBytes, page,
                            kPageBytes, PROT_READ);
    const uint32_t account = move.page ^ move.frame;
    thread.copyOut(slotOf(move), &account, sizeof account);
  }
  process_.kernel.paging.shootDown(thread);
}

void ObjectViews::unmap(Thread& thread, uint64_t start) {
  process_.program.space.unmap(start, find(start).bytes);
  views_.erase(start);
  process_.kernel.paging.shootDown(thread);
}

}  // namespace sspsim::engine
