#pragma once

#include <map>

#include "engine/os/files/file_system.h"

namespace sspsim::engine {

// ReCoW's kernel module: read-only views of a DAX file, whose pages can be pointed at any of its
// frames. runtimes/recow/obj_abi.h describes the calls, which throw SyscallError.
class ObjectViews {
 public:
  explicit ObjectViews(Process& process) : process_(process) {}

  void map(uint64_t start, uint64_t bytes, int fd, uint64_t offset, uint64_t table);
  void remap(Thread& thread, uint64_t start, uint64_t list, uint64_t count);
  void unmap(Thread& thread, uint64_t start);

 private:
  struct View {
    Dax::Handle file;
    uint64_t bytes, offset, table;
  };

  const View& find(uint64_t start) const;

  Process& process_;
  std::map<uint64_t, View> views_;
};

}  // namespace sspsim::engine
