#include "tools/tensor-tidy-runtime/Npz.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <zip.h>

namespace tidy {
namespace {

constexpr uint64_t maxArrayBytes = uint64_t{1} << 31;

/// Fortran order is C order with the axes reversed.
Array fromFortranOrder(const Array &stored) {
  Array array = stored;
  for (size_t index = 0; index < stored.count(); ++index) {
    size_t rest = index;
    size_t place = 0;
    for (int64_t size : stored.shape) {
      place = place * size + rest % size;
      rest /= size;
    }
    array.bytes.replace(place * stored.width, stored.width, stored.raw(index));
  }
  return array;
}

/// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
Array readNpy(llvm::StringRef name, llvm::StringRef bytes) {
  auto fault = [&](llvm::StringRef what) {
    return std::runtime_error(fmt::format("`{}` {}", name, what));
  };
  if (!bytes.consume_front("\x93NUMPY") || bytes.size() < 6)
    throw fault("is no NumPy array");
  const bool isShort = bytes.front() == 1;
  const size_t length = isShort ? llvm::support::endian::read16le(bytes.data() + 2)
                                : llvm::support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(isShort ? 4 : 6);
  const llvm::StringRef header = bytes.take_front(length);
  const llvm::StringRef type = header.split("'descr': '").second.split('\'').first;
  const DType dtype = llvm::StringSwitch<DType>(type)
                          .Case("|b1", DType::Bool)
                          .Case("|i1", DType::Int8)
                          .Case("|u1", DType::UInt8)
                          .Case("<i2", DType::Int16)
                          .Case("<u2", DType::UInt16)
                          .Case("<i4", DType::Int32)
                          .Case("<u4", DType::UInt32)
                          .Case("<i8", DType::Int64)
                          .Case("<u8", DType::UInt64)
                          .Case("<f2", DType::Float16)
                          .Case("<f4", DType::Float32)
                          .Case("<f8", DType::Float64)
                          .Default(DType::Unknown);
  if (dtype == DType::Unknown)
    throw fault(
        fmt::format("has the type `{}`; only little-endian numbers and booleans are read", type));

  Array array{dtype, {}, bytesPerElement(dtype), bytes.substr(length).str()};
  llvm::SmallVector<llvm::StringRef> sizes;
  llvm::SplitString(header.split("'shape': (").second.split(')').first, sizes, ", ");
  uint64_t needed = array.width;
  for (llvm::StringRef size : sizes) {
    if (size.getAsInteger(10, array.shape.emplace_back()) || array.shape.back() < 0)
      throw fault("has a malformed shape");
    needed = llvm::SaturatingMultiply<uint64_t>(needed, array.shape.back());
  }
  if (needed != array.bytes.size())
    throw fault("does not hold as many values as its shape needs");
  return header.contains("'fortran_order': True") ? fromFortranOrder(array) : array;
}

} // namespace

Arrays readNpz(const std::string &path) {
  int code = 0;
  const std::unique_ptr<zip_t, void (*)(zip_t *)> archive(zip_open(path.c_str(), ZIP_RDONLY, &code),
                                                          zip_discard);
  if (!archive)
    throw std::runtime_error(
        code == ZIP_ER_NOENT ? "the file does not exist"
                             : "it is truncated, or no .npz archive; write one with `numpy.savez`");
  Arrays arrays;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> file(
        zip_fopen_index(archive.get(), index, 0), zip_fclose);
    if (!file || zip_stat_index(archive.get(), index, 0, &entry) != 0)
      throw std::runtime_error(zip_strerror(archive.get()));
    llvm::StringRef name = entry.name;
    name.consume_back(".npy");
    if (entry.size > maxArrayBytes)
      throw std::runtime_error(fmt::format("`{}` is larger than 2 GiB", name));
    // Reading past the end is what has the checksum tested.
    std::string bytes(entry.size + 1, 0);
    if (std::cmp_not_equal(zip_fread(file.get(), bytes.data(), bytes.size()), entry.size))
      throw std::runtime_error(fmt::format("`{}` is corrupt", name));
    arrays[name.str()] = readNpy(name, llvm::StringRef(bytes).drop_back());
  }
  if (arrays.empty())
    throw std::runtime_error("it holds no array");
  return arrays;
}

} // namespace tidy
