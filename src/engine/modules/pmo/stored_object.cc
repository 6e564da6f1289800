#include "engine/modules/pmo/stored_object.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "engine/modules/runtime/notes.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kMagic = 0x014f4d5050535300;  // "\0SSPPMO", then the version byte.
constexpr unsigned kVersionShift = 56;
constexpr uint64_t kSealed = 0x5ea1ed5ea1ed5ea1;
constexpr uint64_t kNoPage = ~uint64_t{0};
// Each slot of the DAX folder has addresses of its own.
constexpr uint64_t kFirstAddress = 0x400000000000, kAddressStep = 2 * StoredObject::kMostBytes;
constexpr PageData kZeros{};

using Stores = KernelMemory::Stores;

uint64_t primaryOffset(uint64_t size) {
  return kPageBytes + roundUp(size / kPageLines, kPageBytes);
}
uint64_t fileBytes(uint64_t size) { return primaryOffset(size) + 2 * size; }
// Never zero, and no flipped bit makes one.
uint64_t stampOf(uint64_t psync) { return mix(psync) | 1; }

const LineData& lineAtFrame(const AddressSpace& space, GuestAddr line) {
  return *reinterpret_cast<const LineData*>(space.toRead(line, kLineBytes));
}

}  // namespace

bool StoredObject::holdsObject(const AddressSpace& space, const Dax::Handle& file) {
  if (file == nullptr || file->size < kPageBytes) return false;
  return lineAtFrame(space, Dax::frameAt(*file, 0))[0] != 0;
}

void StoredObject::create(Services& services, const ObjectOptions& options, Thread& thread,
                          const std::string& name, const std::string& key, Shape shape) {
  auto& dax = services.get<Dax>();
  auto& memory = services.get<KernelMemory>();
  const Dax::Handle file = dax.create(thread, fileOf(name)).first;
  try {
    dax.resize(thread, *file, 0);
    dax.resize(thread, *file, fileBytes(shape.size));
  } catch (const SyscallError&) {
    dax.remove(thread, fileOf(name));
    throw;
  }
  Header header{};
  header.magic = kMagic;
  header.size = shape.size;
  header.address = shape.address != 0 ? shape.address : kFirstAddress + file->slot * kAddressStep;
  // Runs are deterministic, so the salt cannot be random. It does differ between objects.
  header.salt = {mix(options.seed), file->state};
  for (const char letter : name)
    header.salt[1] = mix(header.salt[1] ^ static_cast<uint8_t>(letter));
  const Keys keys(services.get<RunLoop>(), key, header.salt);
  header.check = keys.tag(kNoPage, &header, kLineBytes);
  header.permissions = keys.tokens().permissions[shape.permissions - 1];
  const GuestAddr at = Dax::frameAt(*file, 0);
  memory.persist(thread, at + kWordBytes, &header.size, sizeof header - kWordBytes);
  memory.persist(thread, at, &kMagic, kWordBytes);
}

StoredObject::Header StoredObject::readHeader(Thread& thread) {
  if (!holdsObject(space_, file_)) throw SyscallError{ENOENT};
  Header header{};
  memory_.read(thread, Dax::frameAt(*file_, 0), &header, sizeof header);
  if ((header.magic ^ kMagic) << (64 - kVersionShift) != 0) throw SyscallError{EIO};
  if (header.magic != kMagic) {
    throw BadInput("the image's object " + file_->name + " has format " +
                   std::to_string(header.magic >> kVersionShift) +
                   ": upgrade sspsim, or restore the image if it is damaged");
  }
  return header;
}

StoredObject::StoredObject(Services& services, const ObjectOptions& options, Thread& thread,
                           Dax::Handle file, const std::string& key)
    : space_(services.get<AddressSpace>()),
      memory_(services.get<KernelMemory>()),
      machine_(services.get<Machine>()),
      plantedFault_(services.get<Notes>().plantedFault()),
      options_(options),
      file_(std::move(file)),
      header_(readHeader(thread)),
      keys_(services.get<RunLoop>(), key, header_.salt) {
  if (keys_.tag(kNoPage, &header_, kLineBytes) != header_.check) throw SyscallError{EKEYREJECTED};
  const Keys::Tokens& tokens = keys_.tokens();
  for (unsigned value = 1; value <= tokens.permissions.size(); ++value) {
    if (header_.permissions == tokens.permissions[value - 1]) permissions_ = value;
  }
  recovered_ = header_.session == tokens.plainSession || header_.session == tokens.cipherSession;
  const bool atRest = header_.session == 0 && header_.sync % 2 == 0;
  if (permissions_ == 0 || !(recovered_ || atRest) || size() > kMostBytes ||
      file_->size < fileBytes(size())) {
    throw SyscallError{EIO};
  }
  setCausesAndKeys();
  if (recovered_) recover(thread);
}

void StoredObject::setCausesAndKeys() {
  WriteCauses& causes = *writeCausesOf(machine_.hardware().design());
  const auto describe = [&](uint64_t offset, uint64_t bytes, Cause cause) {
    Dax::forEachPiece(*file_, offset, bytes, [&](GuestAddr start, uint64_t length, uint64_t) {
      causes.setRange(heapLine(start), heapLine(start + length), cause);
      if (cause == Cause::kJournal || !options_.deviceEncrypts) return;
      machine_.keyRange(NvAddr{heapOffset(start)}, length);
    });
  };
  describe(0, primaryOffset(size()), Cause::kJournal);
  describe(primaryOffset(size()), size(), Cause::kData);
  describe(primaryOffset(size()) + size(), size(), Cause::kLog);
}

GuestAddr StoredObject::recordAt(uint64_t page) const {
  return Dax::frameAt(*file_, kPageBytes + page * kLineBytes);
}
GuestAddr StoredObject::primary(uint64_t page) const {
  return Dax::frameAt(*file_, primaryOffset(size()) + page * kPageBytes);
}
GuestAddr StoredObject::secondCopy(uint64_t page) const { return primary(pages() + page); }

const PageData& StoredObject::bytesAt(GuestAddr frame) const {
  return *reinterpret_cast<const PageData*>(space_.toRead(frame, kPageBytes));
}

bool StoredObject::neverWritten(uint64_t page) const {
  const GuestAddr record = recordAt(page);
  return space_.blank(record) || lineAtFrame(space_, record) == LineData{};
}

StoredObject::Record StoredObject::readRecord(Thread& thread, uint64_t page) {
  Record record{};
  memory_.read(thread, recordAt(page), &record, sizeof record);
  return record;
}

void StoredObject::writeAndFlush(Thread& thread, GuestAddr to, const void* from, size_t bytes) {
  memory_.write(thread, to, from, bytes);
  memory_.flush(thread, to, bytes);
}

void StoredObject::setWord(Thread& thread, uint64_t Header::* word, uint64_t value) {
  header_.*word = value;
  const size_t offset = (&(header_.*word) - &header_.magic) * kWordBytes;
  memory_.persist(thread, Dax::frameAt(*file_, offset), &value, sizeof value);
}

bool StoredObject::planted(const char* fault) const {
  return !plantedFault_.empty() && plantedFault_.substr(plantedFault_.find('_') + 1) == fault;
}

void StoredObject::setPermissions(Thread& thread, unsigned permissions) {
  setWord(thread, &Header::permissions, keys_.tokens().permissions[permissions - 1]);
  permissions_ = permissions;
}

void StoredObject::beginSession(Thread& thread) {
  if (header_.session != 0) return;
  const Keys::Tokens& tokens = keys_.tokens();
  setWord(thread, &Header::session,
          options_.inPlace() ? tokens.plainSession : tokens.cipherSession);
}

bool StoredObject::load(Thread& thread, Shadow shadow) {
  const auto [page, frame] = shadow;
  if (options_.inPlace()) secondCopies_.insert(page);
  const Record record = readRecord(thread, page);
  if (record.mark == 0) {
    memory_.copyPage(thread, std::nullopt, 0, frame, kZeros, Stores::kCached);
    return true;
  }
  const PageData plain = keys_.decrypt(page, bytesAt(primary(page)));
  memory_.copyPage(thread, primary(page), options_.cipherCycles, frame, plain, Stores::kCached);
  if (!options_.integrity) return true;
  if (record.mark != kSealed) return record.mark == unsealedMark(page);
  memory_.readPage(thread, frame, options_.hashCycles);
  return keys_.tag(page, &plain, sizeof plain) == record.tag;
}

void StoredObject::commit(Thread& thread, const std::vector<Shadow>& dirty) {
  beginSession(thread);
  if (planted("skip_tsc")) return;
  const uint64_t number = header_.sync / 2 + 1, stamp = stampOf(number);
  for (const auto& [page, frame] : dirty) {
    if (options_.inPlace()) {
      memory_.flush(thread, frame, kPageBytes);
    } else {
      secondCopies_.insert(page);
      memory_.copyPage(thread, frame, options_.cipherCycles, secondCopy(page),
                       keys_.encrypt(page, bytesAt(frame)), Stores::kStreaming);
    }
    writeAndFlush(thread, recordAt(page) + offsetof(Record, pending), &stamp, sizeof stamp);
  }
  if (!planted("drop_fence")) thread.fence();
  setWord(thread, &Header::sync, 2 * number + 1);
}

void StoredObject::apply(Thread& thread, const std::vector<Shadow>& dirty) {
  const bool direct = options_.inPlace() || planted("skip_tsc");
  for (const auto& [page, frame] : dirty) {
    writePrimary(thread, page, direct ? frame : secondCopy(page), direct);
  }
  thread.fence();
  setWord(thread, &Header::sync, header_.sync / 2 * 2);
}

void StoredObject::writePrimary(Thread& thread, uint64_t page, GuestAddr from, bool plain) {
  memory_.copyPage(thread, from, plain ? options_.cipherCycles : 0, primary(page),
                   plain ? keys_.encrypt(page, bytesAt(from)) : bytesAt(from),
                   planted("drop_flush") ? Stores::kCached : Stores::kStreaming);
  if (!unsealed_.insert(page).second) return;
  const uint64_t mark = unsealedMark(page);
  writeAndFlush(thread, recordAt(page), &mark, sizeof mark);
}

// A line may be torn, so a tag is durable before its mark says that it counts.
void StoredObject::endSession(Thread& thread,
                              const std::function<std::optional<GuestAddr>(uint64_t)>& clean) {
  if (header_.session == 0) return;
  if (options_.integrity && !unsealed_.empty()) {
    for (const uint64_t page : unsealed_) {
      const std::optional<GuestAddr> frame = clean(page);
      const PageData plain = frame ? bytesAt(*frame) : keys_.decrypt(page, bytesAt(primary(page)));
      memory_.readPage(thread, frame.value_or(primary(page)),
                       options_.hashCycles + (frame ? 0 : options_.cipherCycles));
      const Keys::Tag tag = keys_.tag(page, &plain, sizeof plain);
      writeAndFlush(thread, recordAt(page) + offsetof(Record, tag), &tag, sizeof tag);
    }
    thread.fence();
    const std::array<uint64_t, 2> sealed{kSealed, 0};
    for (const uint64_t page : unsealed_)
      writeAndFlush(thread, recordAt(page), &sealed, sizeof sealed);
  }
  for (const uint64_t page : secondCopies_) {
    memory_.copyPage(thread, std::nullopt, 0, secondCopy(page), kZeros, Stores::kStreaming);
  }
  thread.fence();
  setWord(thread, &Header::session, 0);
  unsealed_.clear();
  secondCopies_.clear();
}

// Frames that nothing has ever written are passed over, and take no time.
void StoredObject::recover(Thread& thread) {
  const bool applying = header_.sync % 2 != 0;
  const uint64_t number = header_.sync / 2;
  const bool plain = header_.session == keys_.tokens().plainSession;
  for (uint64_t page = 0; page < pages(); ++page) {
    if (!space_.blank(secondCopy(page)) && bytesAt(secondCopy(page)) != kZeros)
      secondCopies_.insert(page);
    if (space_.blank(recordAt(page))) continue;
    const Record record = readRecord(thread, page);
    if (applying && record.pending == stampOf(number)) {
      writePrimary(thread, page, secondCopy(page), plain);
    } else if (record.mark != 0 && record.mark != kSealed && record.mark == unsealedMark(page)) {
      unsealed_.insert(page);
    }
  }
  thread.fence();
  if (options_.integrity) trustedPages_ = unsealed_.size();
  // A psync that was cut before its commit has left its stamp in records, so its number is skipped.
  setWord(thread, &Header::sync, 2 * (number + 1));
  endSession(thread, [](uint64_t /*page*/) { return std::nullopt; });
}

void StoredObject::encryptAtRest(LineStore& nvram) const {
  const uint64_t word = heapOffset(Dax::frameAt(*file_, offsetof(Header, session)));
  uint64_t& session = nvram.at(word)[wordOf(NvAddr{word})];
  if (!options_.deviceEncrypts || session != keys_.tokens().plainSession) return;
  for (const uint64_t page : secondCopies_) {
    PageData& bytes = nvram.page(heapOffset(secondCopy(page)) / kPageBytes);
    bytes = keys_.encrypt(page, bytes);
  }
  session = keys_.tokens().cipherSession;
}

}  // namespace sspsim::engine
