#include "engine/os/files/dax_files.h"

#include <common/host_abi.h>

namespace sspsim::engine {
namespace {

const std::string kPrefix = HOST_DAX_FOLDER "/";

uint64_t inodeOf(const Dax::File& file) { return file.slot + 2; }

class DaxFolder : public OpenFolder {
 public:
  DaxFolder(int flags, const Dax& dax) : OpenFolder(flags), dax_(dax) {}

  FileStatus status() const override { return {S_IFDIR | 0777, 0, 1, FileStatus::Device::kDax}; }

 private:
  std::vector<Entry> entries() override {
    std::vector<Entry> all;
    for (const Dax::Handle& file : dax_.list())
      all.push_back({file->name, inodeOf(*file), S_IFREG});
    return all;
  }

  const Dax& dax_;
};

class DaxPages : public MappedFile {
 public:
  DaxPages(Dax::Handle file, const AddressSpace& space)
      : MappedFile(kPrefix + file->name), file_(std::move(file)), space_(space) {}

  uint64_t size() const override { return file_->size; }
  void readPage(uint64_t offset, uint8_t* page) override {
    const uint64_t bytes = std::min<uint64_t>(kPageBytes, size() - offset);
    std::copy_n(space_.toRead(sharedFrame(offset), bytes), bytes, page);
  }
  GuestAddr sharedFrame(uint64_t offset) override { return Dax::frameAt(*file_, offset); }

 private:
  const Dax::Handle file_;
  const AddressSpace& space_;
};

}  // namespace

Dax::Handle DaxFile::behind(const OpenFile& file) {
  const auto* dax = dynamic_cast<const DaxFile*>(&file);
  return dax != nullptr ? dax->file_ : nullptr;
}

FileStatus DaxFile::status() const {
  return {S_IFREG | file_->mode,    file_->size,  inodeOf(*file_),
          FileStatus::Device::kDax, file_->times, file_->state != 0 ? 1U : 0U};
}

uint64_t DaxFile::writeAt(Thread& thread, Offset offset, uint64_t buffer, uint64_t size) {
  uint64_t end = 0;
  environment_.guards.whileUnused(thread, file_->listedName(), [&] {
    end = environment_.dax.write(thread, *file_, offset, buffer, size);
  });
  file_->times.modified = environment_.clocks.wallTime(thread);
  return end;
}

void DaxFile::changeSize(Thread& thread, uint64_t size, bool mayShrink) {
  environment_.guards.whileUnused(thread, file_->listedName(), [&] {
    environment_.dax.resize(thread, *file_, size, mayShrink);
  });
  file_->times.modified = environment_.clocks.wallTime(thread);
}

std::shared_ptr<MappedFile> DaxFile::mapped() {
  return std::make_shared<DaxPages>(file_, environment_.space);
}

std::string DaxVolume::nameOf(const std::string& path) const {
  std::string name = path.substr(std::min(path.size(), kPrefix.size()));
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return name;
  throw SyscallError{environment_.dax.find(name.substr(0, slash)) ? ENOTDIR : ENOENT};
}

std::shared_ptr<OpenFile> DaxVolume::open(Thread& thread, const std::string& path, int flags,
                                          mode_t mode) {
  Dax& dax = environment_.dax;
  const std::string name = nameOf(path);
  if (name.empty()) {
    auto folder = std::make_shared<DaxFolder>(flags, dax);
    checkOpen(path, folder->status(), flags);
    return folder;
  }
  const Dax::Handle found = dax.find(name);
  if (found == nullptr && (flags & O_CREAT) == 0) throw SyscallError{ENOENT};
  const auto [file, isNew] =
      found != nullptr ? std::pair(found, false) : dax.create(thread, name, mode);
  auto opened = std::make_shared<DaxFile>(flags, environment_, file);
  const timespec now = environment_.clocks.wallTime(thread);
  if (isNew) opened->changeTimes({now, now});
  if (!isNew) checkOpen(path, opened->status(), flags);
  if ((flags & O_TRUNC) != 0) opened->resize(thread, 0);
  return opened;
}

void DaxVolume::remove(Thread& thread, const std::string& path, bool folder) {
  const std::string name = nameOf(path);
  if (folder) throw SyscallError{EBUSY};
  environment_.guards.whileUnused(thread, name, [&] { environment_.dax.remove(thread, name); });
}

void DaxVolume::rename(Thread& thread, const std::string& from, const std::string& to) {
  const std::string source = nameOf(from), target = nameOf(to);
  if (source.empty() || target.empty()) throw SyscallError{EBUSY};
  // In one order, so that two renames cannot wait for each other.
  const std::string first = std::min(source, target), last = std::max(source, target);
  environment_.guards.whileUnused(thread, first, [&] {
    environment_.guards.whileUnused(thread, last != first ? last : "",
                                    [&] { environment_.dax.rename(thread, source, target); });
  });
}

}  // namespace sspsim::engine
