#pragma once

#include <map>

#include "engine/os/files/file_table.h"
#include "engine/os/files/host_files.h"
#include "engine/os/files/streams.h"
#include "engine/os/files/volume.h"

namespace sspsim::engine {

// The host's files, as far as HostFolders lets the guest at them.
class HostVolume : public Volume {
 public:
  HostVolume(Streams streams, RunLoop& runLoop, AddressSpace& space, const Clocks& clocks);

  // Fills the first three descriptors.
  void openStreams(FileTable& table);
  // The latest path that the guest was not allowed to change, if any.
  const std::string& refused() const { return folders_.refused(); }
  // In the order of their names, whatever the host's is.
  std::vector<OpenFolder::Entry> list(const std::string& path, const HostFile& folder);

  std::shared_ptr<OpenFile> open(Thread& thread, const std::string& path, int flags,
                                 mode_t mode) override;
  void checkAccess(const std::string& path, const FileStatus& status, int wanted) override;
  void remove(Thread& thread, const std::string& path, bool folder) override;
  void rename(Thread& thread, const std::string& from, const std::string& to) override;
  void makeFolder(Thread& thread, const std::string& path, mode_t mode) override;

 private:
  // Streams::locate's answer.
  const std::string& locate(const std::string& path);
  std::shared_ptr<OpenFile> openToChange(Thread& thread, const std::string& path, int flags,
                                         mode_t mode);

  const Streams streams_;
  RunLoop& runLoop_;
  HostFolders folders_;
  HostInodes inodes_;
  const HostFile::Environment environment_;
  std::map<std::string, std::string> located_;
};

}  // namespace sspsim::engine
