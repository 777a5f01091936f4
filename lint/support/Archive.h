// Values as bytes, between programs of one build. The encoding has no version.
#pragma once

#include "llvm/ADT/StringRef.h"

#include "llvm/Support/LEB128.h"

#include <array>
#include <bit>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tidy {

/// Walks a value's fields in one order, to write them or to read them. A struct `T` takes part
/// through a function `fields(Archive &, T &)` in this namespace.
class Archive {
public:
  template <typename T>
  static std::string write(const T &value) {
    Archive archive;
    // One walk serves both ways, and this way changes nothing.
    archive(const_cast<T &>(value));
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

  uint64_t transferNumber(uint64_t number) {
    if (!isReading) {
      std::array<uint8_t, 10> bytes{};
      output.append(bytes.begin(), bytes.begin() + llvm::encodeULEB128(number, bytes.data()));
      return number;
    }
    unsigned size = 0;
    const char *error = nullptr;
    number = llvm::decodeULEB128(input.bytes_begin(), &size, input.bytes_end(), &error);
    input = input.drop_front(size);
    isCutShort |= error != nullptr;
    return isCutShort ? 0 : number;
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
    text = input.take_front(size);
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

  template <typename First, typename Second>
  void transfer(std::pair<First, Second> &pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename Key, typename T>
  void transfer(std::map<Key, T> &map) {
    size_t count = transferSize(map.size());
    if (!isReading)
      for (auto &[key, item] : map)
        (*this)(const_cast<Key &>(key), item);
    for (Key key{}; isReading && count > 0; --count) {
      transfer(key);
      transfer(map[key]);
    }
  }

  bool isReading = false;
  bool isCutShort = false;
  llvm::StringRef input;
  std::string output;
};

} // namespace tidy
