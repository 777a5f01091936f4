// Values as bytes, between programs of one build. The encoding has no version.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tidy {

/// Walks a value's fields in one order, to write them or to read them. A struct `T` takes part
/// through a function `fields(Archive &, T &)` in this namespace.
class Archive {
public:
  using Sink = llvm::function_ref<void(llvm::StringRef)>;
  static constexpr size_t blockSize = 1 << 20;

  /// A sink gets the bytes in place of the caller, in whole blocks but for the last, so that a
  /// large value is never held twice.
  template <typename T>
  static std::string write(const T &value, Sink sink = {}) {
    Archive archive;
    archive.sink = sink;
    // One walk serves both ways, and this way changes nothing.
    archive(const_cast<T &>(value));
    archive.drain(1);
    return std::move(archive.output);
  }

  /// False if the bytes are cut short, or go on.
  template <typename T>
  static bool read(llvm::StringRef bytes, T &value) {
    Archive archive;
    archive.isReading = true;
    archive.input = bytes;
    archive(value);
    return !archive.isCutShort && archive.input.empty();
  }

  template <typename... Fields>
  void operator()(Fields &...each) {
    (transfer(each), ...);
  }

private:
  template <typename T>
  void transfer(T &value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      if (const uint64_t number = transferNumber(static_cast<uint64_t>(value)); isReading)
        value = static_cast<T>(number);
    } else if constexpr (std::is_same_v<T, double>) {
      if (const uint64_t bits = transferNumber(std::bit_cast<uint64_t>(value)); isReading)
        value = std::bit_cast<double>(bits);
    } else {
      fields(*this, value);
    }
  }

  /// A small number is one byte. Any other is a byte that says how many follow, and then those.
  uint64_t transferNumber(uint64_t number) {
    constexpr uint8_t firstLong = 247;
    static_assert(std::endian::native == std::endian::little);
    if (!isReading) {
      const size_t size = number < firstLong ? 0 : (std::bit_width(number) + 7) / 8;
      output.push_back(static_cast<char>(size == 0 ? number : firstLong + size));
      if (size > 0)
        output.append(reinterpret_cast<const char *>(&number), size);
      return number;
    }
    const uint8_t first = input.empty() ? UINT8_MAX : input.front();
    const size_t size = first < firstLong ? 0 : first - firstLong;
    isCutShort |= size >= input.size();
    if (isCutShort)
      return 0;
    number = size == 0 ? first : 0;
    for (size_t index = 0; index < size; ++index)
      number |= uint64_t{input.bytes_begin()[index + 1]} << (8 * index);
    input = input.drop_front(size + 1);
    return number;
  }

  size_t transferSize(size_t size) {
    transfer(size);
    isCutShort |= isReading && size > input.size();
    return isCutShort ? 0 : size;
  }

  void transfer(std::string &text) {
    const size_t size = transferSize(text.size());
    if (!isReading) {
      output += text;
      return;
    }
    text.assign(input.take_front(size));
    input = input.drop_front(size);
  }

  template <typename T>
  void transfer(std::vector<T> &items) {
    items.resize(transferSize(items.size()));
    for (T &item : items)
      transfer(item);
  }

  template <typename T>
  void transfer(std::optional<T> &item) {
    if (transferSize(item.has_value()) > 0)
      transfer(item ? *item : item.emplace());
  }

  template <typename T>
  void transfer(std::shared_ptr<T> &item) {
    if (isReading)
      item = std::make_shared<T>();
    transfer(*item);
  }

  template <typename First, typename Second>
  void transfer(std::pair<First, Second> &pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename Key, typename T>
  void transfer(std::map<Key, T> &map) {
    size_t count = transferSize(map.size());
    if (!isReading)
      for (auto &[key, item] : map) {
        (*this)(const_cast<Key &>(key), item);
        drain(blockSize);
      }
    for (Key key{}; isReading && count > 0; --count) {
      transfer(key);
      transfer(map.try_emplace(map.end(), key)->second);
    }
  }

  void drain(size_t least) {
    for (; sink && output.size() >= least; output.erase(0, blockSize))
      sink(llvm::StringRef(output).take_front(blockSize));
  }

  Sink sink;
  bool isReading = false;
  bool isCutShort = false;
  llvm::StringRef input;
  std::string output;
};

} // namespace tidy
