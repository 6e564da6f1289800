#include "persist/image_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "persist/errors.h"

namespace sspsim {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMagic = 0x5041454850535300;  // "\0SSPHEAP"
constexpr uint64_t kEndOfPages = ~uint64_t{0};
// What no image of any machine exceeds.
constexpr uint64_t kMostPages = uint64_t{1} << 23, kLongestText = 256, kMostParameters = 256;

// Little-endian words, with a running checksum.
class Words {
 public:
  Words(const std::string& path, const char* mode)
      : path_(path), file_(std::fopen(path.c_str(), mode), std::fclose) {}

  explicit operator bool() const { return file_ != nullptr; }
  uint64_t sum() const { return sum_; }
  bool atEnd() const { return std::fgetc(file_.get()) == EOF; }
  bool startsWith(uint64_t magic) {
    uint64_t word = 0;
    sum_ = checksum(&magic, 1, sum_);
    return std::fread(&word, kWordBytes, 1, file_.get()) == 1 && word == magic;
  }

  void get(uint64_t* words, size_t count) {
    if (std::fread(words, kWordBytes, count, file_.get()) != count) {
      throw BadInput(path_ + " is truncated: restore it from a copy");
    }
    sum_ = checksum(words, count, sum_);
  }
  uint64_t get(uint64_t most = ~uint64_t{0}) {
    uint64_t word = 0;
    get(&word, 1);
    require(word <= most);
    return word;
  }
  std::string getText() {
    const uint64_t length = get(kLongestText);
    std::array<uint64_t, kLongestText / kWordBytes> words{};
    get(words.data(), roundUp(length, kWordBytes) / kWordBytes);
    return {reinterpret_cast<const char*>(words.data()), length};
  }
  void require(bool sound) const {
    if (!sound)
      throw BadInput(path_ +
                     " is corrupt (its checksum or structure is wrong): restore it from a copy");
  }

  void put(const uint64_t* words, size_t count) {
    std::fwrite(words, kWordBytes, count, file_.get());
    sum_ = checksum(words, count, sum_);
  }
  void put(uint64_t word) { put(&word, 1); }
  void putText(const std::string& text) {
    put(text.size());
    std::vector<uint64_t> words(roundUp(text.size(), kWordBytes) / kWordBytes);
    text.copy(reinterpret_cast<char*>(words.data()), text.size());
    for (const uint64_t word : words) put(word);
  }
  bool sync() const {
    return std::fflush(file_.get()) == 0 && std::ferror(file_.get()) == 0 &&
           fsync(fileno(file_.get())) == 0;
  }

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  uint64_t sum_ = kChecksumSeed;
};

void putPage(Words& file, uint64_t number, const LineStore::PageData& data) {
  uint64_t present = 0;
  for (unsigned i = 0; i < kPageLines; ++i) present |= uint64_t{data[i] != LineData{}} << i;
  if (present == 0) return;
  file.put(number);
  file.put(present);
  forEachBit(present, [&](unsigned i) { file.put(data[i].data(), kLineWords); });
}

Words openImage(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    throw BadInput("cannot read the image " + path + ": " +
                   (error ? error.message() : "it is not a file"));
  }
  Words file(path, "rb");
  if (!file) throw BadInput("cannot read the image " + path + ": " + std::strerror(errno));
  if (!file.startsWith(kMagic)) {
    throw BadInput(path + (fs::is_empty(path, error) ? " is empty, so it" : "") +
                   " is not a heap image: name one, or a file that does not exist yet");
  }
  return file;
}

ImageFile getHeader(const std::string& path, Words& file) {
  const uint64_t version = file.get();
  if (version == 0 || version > ImageFile::kVersion) {
    throw BadInput(path + " has image format version " + std::to_string(version) +
                   ", and this sspsim reads up to version " + std::to_string(ImageFile::kVersion) +
                   ": upgrade it");
  }
  ImageFile image;
  if (version >= 2) image.program = file.getText();
  image.design = file.getText();
  for (uint64_t count = file.get(kMostParameters); count > 0; --count) {
    const std::string name = file.getText();
    image.geometry[name] = file.get();
  }
  return image;
}

}  // namespace

ImageFile ImageFile::readHeader(const std::string& path) {
  Words file = openImage(path);
  return getHeader(path, file);
}

ImageFile ImageFile::read(const std::string& path, LineStore& bytes) {
  Words file = openImage(path);
  ImageFile image = getHeader(path, file);
  for (uint64_t number = file.get(); number != kEndOfPages; number = file.get()) {
    file.require(number < kMostPages);
    forEachBit(file.get(), [&](unsigned i) { file.get(bytes.page(number)[i].data(), kLineWords); });
  }
  const uint64_t sum = file.sum();
  file.require(file.get() == sum && file.atEnd());
  return image;
}

void ImageFile::write(const std::string& path, const LineStore& bytes) const {
  Words file(path, "wb");
  if (file) {
    file.put(kMagic);
    file.put(kVersion);
    file.putText(program);
    file.putText(design);
    file.put(geometry.size());
    for (const auto& [name, value] : geometry) {
      file.putText(name);
      file.put(value);
    }
    bytes.forEachPage([&](uint64_t number, const auto& data) { putPage(file, number, data); });
    file.put(kEndOfPages);
    file.put(file.sum());
  }
  if (file && file.sync()) return;
  throw RunFailed(std::string("cannot write the image, which is left as it was: ") +
                  std::strerror(errno));
}

}  // namespace sspsim
