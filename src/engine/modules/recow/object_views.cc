// ReCoW's kernel module: read-only views of a DAX file, whose pages can be pointed at any of its
// frames. runtimes/recow/obj_abi.h describes the calls.
#include <recow/obj_abi.h>

#include "engine/os/files/dax_files.h"
#include "engine/os/files/file_table.h"
#include "engine/os/module.h"
#include "engine/os/paging/shootdowns.h"

namespace sspsim::engine {
namespace {

class ObjectViews : public KernelModule {
 public:
  explicit ObjectViews(Services& services)
      : space_(services.get<AddressSpace>()),
        shootdowns_(services.get<Shootdowns>()),
        dax_(services.get<Dax>()) {}

  void map(const FileTable& files, uint64_t start, uint64_t bytes, int fd, uint64_t offset,
           uint64_t table) {
    if (!files.at(fd)->readable()) throw SyscallError{EACCES};
    const Dax::Handle file = DaxFile::behind(*files.at(fd));
    if (!file) throw SyscallError{ENODEV};
    if (start == 0 || bytes == 0 || (start | bytes | offset) % kPageBytes != 0 ||
        offset > file->size || bytes > file->size - offset || table % sizeof(uint32_t) != 0) {
      throw SyscallError{EINVAL};
    }
    if (start > AddressSpace::kTop - bytes) throw SyscallError{ENOMEM};
    if (!space_.isFree(start, bytes)) throw SyscallError{EEXIST};
    dax_.map(*file, offset, start, bytes, PROT_READ);
    space_.populate(start, bytes);
    views_[start] = {file, bytes, offset, table};
  }

  void remap(Thread& thread, uint64_t start, uint64_t list, uint64_t count) {
    const View view = find(start);
    if (count > OBJ_MOST_MOVES) throw SyscallError{E2BIG};
    std::vector<obj_move> moves(count);
    thread.memory().copyIn(moves.data(), list, count * sizeof(obj_move));
    for (const obj_move& move : moves) check(view, move);
    for (const obj_move& move : moves) {
      const uint64_t page = start + uint64_t{move.page} * kPageBytes;
      // Every page of a view has a page-table entry, so each costs as one that is in use.
      space_.translateNow(page, PROT_READ);
      dax_.map(*view.file, view.offset + uint64_t{move.frame} * kPageBytes, page, kPageBytes,
               PROT_READ);
      space_.populate(page, kPageBytes);
      thread.memory().write<uint32_t>(view.entryOf(move.page), move.page ^ move.frame);
    }
    shootdowns_.perform(thread);
  }

  void unmap(Thread& thread, uint64_t start) {
    space_.unmap(start, find(start).bytes);
    views_.erase(start);
    shootdowns_.perform(thread);
  }

 private:
  struct View {
    // In the caller's copy of the mapping.
    uint64_t entryOf(uint64_t page) const { return table + page * sizeof(uint32_t); }

    Dax::Handle file;
    uint64_t bytes, offset, table;
  };

  const View& find(uint64_t start) const {
    const auto found = views_.find(start);
    if (found == views_.end()) throw SyscallError{EINVAL};
    return found->second;
  }

  void check(const View& view, const obj_move& move) const {
    if (move.page >= view.bytes / kPageBytes ||
        view.offset / kPageBytes + move.frame >= view.file->size / kPageBytes) {
      throw SyscallError{EINVAL};
    }
    const auto entry = space_.translateNow(view.entryOf(move.page), PROT_WRITE);
    if (!entry || !inDram(entry->address)) throw SyscallError{EFAULT};
  }

  AddressSpace& space_;
  Shootdowns& shootdowns_;
  Dax& dax_;
  std::map<uint64_t, View> views_;
};

void addSyscalls(SyscallTable& table) {
  table.add(OBJ_MAP, &ObjectViews::map);
  table.add(OBJ_REMAP, &ObjectViews::remap);
  table.add(OBJ_UNMAP, &ObjectViews::unmap);
}

const ModuleInfo kModule{"recow", {typeid(ObjectViews), makeModule<ObjectViews>, addSyscalls}};

}  // namespace
}  // namespace sspsim::engine
