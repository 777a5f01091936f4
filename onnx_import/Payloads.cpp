#include "onnx_import/Payloads.h"

#include "lint/support/Text.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/LEB128.h"

#include <sys/mman.h>

#include <array>
#include <optional>

namespace tidy {
namespace {

/// Protobuf reserves 19000 to 19999, so no version of ONNX can give this number a meaning.
constexpr uint64_t markerField = 19000;
constexpr size_t markerSize = 16;
constexpr size_t largeTensorBytes = 1024;
/// A string attribute this long is a compiled blob, as in an EPContext node.
constexpr size_t largeStringBytes = 1 << 20;
/// Lengths are written padded to this size, so that they can be filled in afterwards.
constexpr unsigned lengthBytes = 5;

enum WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

struct Field {
  uint64_t number = 0;
  bool delimited = false;
  llvm::StringRef tag;
  llvm::StringRef body;
  llvm::StringRef whole;
};

/// The fields that lead to a payload or to deeper nesting, by their numbers in onnx.proto.
std::optional<Message> childOf(Message parent, const Field &field) {
  using enum Message;
  struct Edge {
    Message parent;
    uint64_t number;
    Message child;
  };
  static constexpr auto edges = std::to_array<Edge>({
      {Graph, 1, Node},
      {Node, 5, Attribute},
      {Graph, 5, Tensor},
      {Graph, 11, ValueInfo},
      {Graph, 12, ValueInfo},
      {Graph, 13, ValueInfo},
      {Graph, 15, SparseTensor},
      {Model, 7, Graph},
      {Model, 20, Training},
      {Model, 25, Function},
      {Training, 1, Graph},
      {Training, 2, Graph},
      {Function, 7, Node},
      {Function, 11, Attribute},
      {Function, 12, ValueInfo},
      {Attribute, 5, Tensor},
      {Attribute, 6, Graph},
      {Attribute, 10, Tensor},
      {Attribute, 11, Graph},
      {Attribute, 14, Type},
      {Attribute, 15, Type},
      {Attribute, 22, SparseTensor},
      {Attribute, 23, SparseTensor},
      {SparseTensor, 1, Tensor},
      {SparseTensor, 2, Tensor},
      {ValueInfo, 2, Type},
      {Type, 4, ElementType},
      {Type, 9, ElementType},
      {Type, 5, MapType},
      {ElementType, 1, Type},
      {MapType, 2, Type},
  });
  static constexpr auto table = [] {
    std::array<std::array<std::optional<Message>, 32>, static_cast<size_t>(MapType) + 1> byParent;
    for (const Edge &edge : edges)
      byParent[static_cast<size_t>(edge.parent)][edge.number] = edge.child;
    return byParent;
  }();
  const auto &children = table[static_cast<size_t>(parent)];
  return field.delimited && field.number < children.size() ? children[field.number] : std::nullopt;
}

bool isPayload(Message message, size_t messageSize, const Field &field) {
  if (message == Message::Attribute)
    return field.number == 4 && field.body.size() > largeStringBytes;
  // 4 to 7, 10 and 11 are the typed arrays; 9 is raw_data; 8 is the name.
  return message == Message::Tensor && messageSize > largeTensorBytes && field.number >= 4 &&
         field.number <= 11 && field.number != 8;
}

enum class Flaw { None, Truncated, Malformed };

Flaw takeVarint(llvm::StringRef &bytes, uint64_t &value) {
  unsigned size = 0;
  const char *error = nullptr;
  // Protobuf allows ten bytes. Past them, LLVM's decoder shifts too far.
  constexpr size_t maxVarintBytes = 10;
  value = llvm::decodeULEB128(bytes.bytes_begin(), &size,
                              bytes.take_front(maxVarintBytes).bytes_end(), &error);
  if (error)
    return size >= bytes.size() ? Flaw::Truncated : Flaw::Malformed;
  bytes = bytes.drop_front(size);
  return Flaw::None;
}

Flaw takeField(llvm::StringRef &bytes, Field &field) {
  llvm::StringRef start = bytes;
  uint64_t tag = 0;
  if (Flaw flaw = takeVarint(bytes, tag); flaw != Flaw::None)
    return flaw;
  field = {tag >> 3, (tag & 7) == Delimited, start.drop_back(bytes.size())};
  uint64_t size = 0;
  if (field.delimited || (tag & 7) == Varint) {
    uint64_t value = 0;
    if (Flaw flaw = takeVarint(bytes, value); flaw != Flaw::None)
      return flaw;
    size = field.delimited ? value : 0;
  } else if ((tag & 7) == Fixed32 || (tag & 7) == Fixed64) {
    size = (tag & 7) == Fixed32 ? 4 : 8;
  } else {
    return Flaw::Malformed;
  }
  if (field.number == 0)
    return Flaw::Malformed;
  if (size > bytes.size())
    return Flaw::Truncated;
  field.body = bytes.take_front(size);
  bytes = bytes.drop_front(size);
  field.whole = start.drop_back(bytes.size());
  return Flaw::None;
}

/// Takes a mapped file's pages out of the process. They are read again when they are next touched.
void release(const llvm::MemoryBuffer &file) {
  // LLVM's own `dontNeedIfMmap` calls `posix_madvise`, which glibc ignores.
  if (file.getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
    ::madvise(const_cast<char *>(file.getBufferStart()), file.getBufferSize(), MADV_DONTNEED);
}

class Detacher {
public:
  explicit Detacher(const llvm::MemoryBuffer &buffer) : buffer(buffer), file(buffer.getBuffer()) {}

  llvm::Error copy(llvm::StringRef bytes, Message message, unsigned depth) {
    if (depth > maxMessageDepth)
      return makeError("subgraphs or types are nested more than {} messages deep, which ONNX "
                       "Runtime cannot read either",
                       maxMessageDepth);
    const size_t messageSize = bytes.size();
    // Adjacent payload fields share a marker: an unpacked array has a field for each element.
    llvm::StringRef run;
    while (!bytes.empty()) {
      size_t offset = bytes.data() - file.data();
      releaseBefore(offset);
      Field field;
      if (Flaw flaw = takeField(bytes, field); flaw != Flaw::None)
        return describe(flaw, offset, depth);
      if (isPayload(message, messageSize, field)) {
        run = {run.empty() ? field.whole.data() : run.data(), run.size() + field.whole.size()};
        continue;
      }
      if (!run.empty())
        appendMarker(std::exchange(run, {}));
      if (std::optional<Message> child = childOf(message, field)) {
        if (llvm::Error error = copyNested(field, *child, depth + 1))
          return error;
      } else if (skeleton.size() + field.whole.size() > INT32_MAX) {
        return makeError("the graph takes more than 2 GiB without its weights");
      } else {
        skeleton += field.whole;
      }
    }
    if (!run.empty())
      appendMarker(run);
    return llvm::Error::success();
  }

  std::string skeleton;

private:
  /// Reading one byte may map 2 MB around it, so that stepping over weights would add them up.
  void releaseBefore(size_t offset) {
    if (offset < released + streamedBytes)
      return;
    release(buffer);
    released = offset;
  }

  llvm::Error copyNested(const Field &field, Message child, unsigned depth) {
    skeleton += field.tag;
    size_t start = skeleton.append(lengthBytes, 0).size();
    if (llvm::Error error = copy(field.body, child, depth))
      return error;
    llvm::encodeULEB128(skeleton.size() - start,
                        reinterpret_cast<uint8_t *>(&skeleton[start - lengthBytes]), lengthBytes);
    return llvm::Error::success();
  }

  void appendMarker(llvm::StringRef payload) {
    llvm::raw_string_ostream out(skeleton);
    llvm::encodeULEB128(markerField << 3 | Delimited, out);
    llvm::encodeULEB128(markerSize, out);
    std::array<char, markerSize> place{};
    llvm::support::endian::write64le(place.data(), payload.data() - file.data());
    llvm::support::endian::write64le(place.data() + 8, payload.size());
    out.write(place.data(), place.size());
  }

  llvm::Error describe(Flaw flaw, size_t offset, unsigned depth) const {
    if (flaw == Flaw::Truncated && depth == 0)
      return makeError("the file is truncated: it ends after {} bytes, inside the part that starts "
                       "at byte {}; copy or export it again",
                       file.size(), offset);
    return makeError("the file is corrupt or not ONNX: byte {} does not start a protobuf field",
                     offset);
  }

  const llvm::MemoryBuffer &buffer;
  llvm::StringRef file;
  size_t released = 0;
};

/// What a marker stands for; any other field as it is.
llvm::StringRef payloadOf(const Field &field, const llvm::MemoryBuffer &file) {
  if (field.number != markerField || field.body.size() != markerSize)
    return field.whole;
  return file.getBuffer().substr(llvm::support::endian::read64le(field.body.data()),
                                 llvm::support::endian::read64le(field.body.data() + 8));
}

void measureVarints(llvm::StringRef bytes, uint64_t number, const llvm::MemoryBuffer &file,
                    StoredData &data) {
  constexpr uint64_t int32Field = 5;
  uint64_t count = 0;
  uint64_t bits = 0;
  unsigned shift = 0;
  for (; !bytes.empty(); bytes = bytes.substr(streamedBytes)) {
    for (const uint8_t byte : bytes.take_front(streamedBytes).bytes()) {
      bits |= uint64_t{byte & 0x7FU} << shift;
      count += byte < 0x80 ? 1 : 0;
      shift = byte < 0x80 ? 0 : std::min(shift + 7, 63U);
    }
    if (bytes.size() > streamedBytes)
      release(file);
  }
  data.entries[number] += count;
  data.int32Bits |= number == int32Field ? static_cast<uint32_t>(bits) : 0;
}

void measureField(const Field &field, const llvm::MemoryBuffer &file, StoredData &data) {
  switch (field.number) {
  case 4: // Floats.
    data.entries[field.number] += field.body.size() / sizeof(float);
    break;
  case 10: // Doubles.
    data.entries[field.number] += field.body.size() / sizeof(double);
    break;
  case 6: // Strings.
    ++data.entries[field.number];
    break;
  case 9:
    data.rawBytes = field.body.size();
    break;
  case 5:
  case 7:
  case 11:
    measureVarints(field.delimited ? field.body : field.whole.drop_front(field.tag.size()),
                   field.number, file, data);
    break;
  default:
    break;
  }
}

/// The output as a list of pieces, since a message's length must be written before its contents.
class Reattacher {
public:
  explicit Reattacher(const llvm::MemoryBuffer &file) : file(file) {}

  /// Returns the size of the message, or nothing if it is malformed.
  std::optional<uint64_t> collect(llvm::StringRef bytes, Message message) {
    uint64_t size = 0;
    while (!bytes.empty()) {
      Field field;
      if (takeField(bytes, field) != Flaw::None)
        return std::nullopt;
      if (std::optional<Message> child = childOf(message, field)) {
        size_t header = pieces.size();
        pieces.push_back({field.tag});
        pieces[header].length = collect(field.body, *child);
        if (!pieces[header].length)
          return std::nullopt;
        size += field.tag.size() + llvm::getULEB128Size(*pieces[header].length) +
                *pieces[header].length;
        continue;
      }
      pieces.push_back({payloadOf(field, file)});
      size += pieces.back().bytes.size();
    }
    return size;
  }

  void write(llvm::raw_ostream &out) const {
    uint64_t released = out.tell();
    for (const Piece &piece : pieces) {
      for (llvm::StringRef rest = piece.bytes; !rest.empty(); rest = rest.substr(streamedBytes)) {
        out << rest.take_front(streamedBytes);
        if (out.tell() >= released + streamedBytes) {
          release(file);
          released = out.tell();
        }
      }
      if (piece.length)
        llvm::encodeULEB128(*piece.length, out);
    }
  }

private:
  struct Piece {
    llvm::StringRef bytes;
    std::optional<uint64_t> length;
  };

  const llvm::MemoryBuffer &file;
  std::vector<Piece> pieces;
};

} // namespace

llvm::Expected<std::string> detachPayloads(const llvm::MemoryBuffer &file) {
  Detacher detacher(file);
  if (llvm::Error error = detacher.copy(file.getBuffer(), Message::Model, 0))
    return error;
  return std::move(detacher.skeleton);
}

std::optional<llvm::StringRef> findFlatData(llvm::StringRef tensorSkeleton,
                                            const llvm::MemoryBuffer &file) {
  constexpr std::array<uint64_t, 3> flatFields = {4, 9, 10}; // Floats, raw data, doubles.
  for (Field field; !tensorSkeleton.empty() && takeField(tensorSkeleton, field) == Flaw::None;) {
    if (field.number == markerField) {
      llvm::StringRef payload = payloadOf(field, file);
      if (takeField(payload, field) != Flaw::None)
        return std::nullopt;
    }
    if (field.delimited && llvm::is_contained(flatFields, field.number))
      return field.body;
  }
  return std::nullopt;
}

StoredData measureData(llvm::StringRef tensorSkeleton, const llvm::MemoryBuffer &file) {
  StoredData data;
  for (Field outer; !tensorSkeleton.empty() && takeField(tensorSkeleton, outer) == Flaw::None;) {
    llvm::StringRef run = payloadOf(outer, file);
    const bool isInFile = outer.number == markerField && !run.empty();
    const uint64_t start = isInFile ? run.data() - file.getBufferStart() : 0;
    // Reading a payload's length maps the pages around it, which would add up over the file.
    const bool passesBoundary =
        isInFile &&
        start / streamedBytes != (start + run.size() + largeTensorBytes) / streamedBytes;
    for (Field field; !run.empty() && takeField(run, field) == Flaw::None;)
      measureField(field, file, data);
    if (passesBoundary)
      release(file);
  }
  return data;
}

llvm::Error reattachPayloads(llvm::StringRef skeleton, Message message,
                             const llvm::MemoryBuffer &file, llvm::raw_ostream &out) {
  Reattacher reattacher(file);
  if (!reattacher.collect(skeleton, message))
    return makeError("the model holds a field that cannot be encoded");
  reattacher.write(out);
  return llvm::Error::success();
}

} // namespace tidy
