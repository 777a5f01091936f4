// Keeps weights out of protobuf, whose parser copies every byte and stops at 2 GiB.
//
// A skeleton is a model's encoding in which each large payload is replaced by a marker that holds
// its offset and length in the file. To protobuf a marker is an unknown field, which it preserves.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <array>
#include <optional>
#include <string>

namespace tidy {

/// Protobuf, and so ONNX Runtime, reads messages up to this depth: about 30 levels of subgraphs.
inline constexpr unsigned maxMessageDepth = 100;

/// How much of a file is in memory at a time while it is scanned or copied.
inline constexpr uint64_t streamedBytes = 8 << 20;

/// The skeleton of an encoded `ModelProto`. The payloads are skipped without being read.
llvm::Expected<std::string> detachPayloads(const llvm::MemoryBuffer &file);

enum class Message {
  Model,
  Training,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor,
  SparseTensor,
  ValueInfo,
  Type,
  ElementType,
  MapType
};

/// A tensor's elements where they lie, in the skeleton or in `file`. Empty unless they are one run
/// of fixed-width values: raw data, or a packed array of floats.
std::optional<llvm::StringRef> findFlatData(llvm::StringRef tensorSkeleton,
                                            const llvm::MemoryBuffer &file);

/// How much a tensor holds in the model's own file.
struct StoredData {
  /// Empty if it has no `raw_data`.
  std::optional<uint64_t> rawBytes;
  /// Of each typed array, by the number of its field.
  std::array<uint64_t, 12> entries{};
  /// The bits that any entry of `int32_data` has.
  uint32_t int32Bits = 0;
};

/// Reads only the arrays whose entries vary in width.
StoredData measureData(llvm::StringRef tensorSkeleton, const llvm::MemoryBuffer &file);

/// Writes a skeleton with the payloads from `file` in place of its markers.
llvm::Error reattachPayloads(llvm::StringRef skeleton, Message message,
                             const llvm::MemoryBuffer &file, llvm::raw_ostream &out);

} // namespace tidy
