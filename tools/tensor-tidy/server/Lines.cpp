#include "tools/tensor-tidy/server/Lines.h"

namespace tidy {
namespace {

/// Those of a character are counted at its first byte.
int utf16UnitsOf(unsigned char byte) { return byte >= 0xF0 ? 2 : (byte & 0xC0) == 0x80 ? 0 : 1; }

} // namespace

Lines::Lines(llvm::StringRef text) : text(text) {
  for (size_t index = 0; index < text.size(); ++index)
    if (text[index] == '\n' || (text[index] == '\r' && !text.substr(index).starts_with("\r\n")))
      starts.push_back(index + 1);
}

size_t Lines::startOf(unsigned line) const {
  return starts[std::clamp<size_t>(line, 1, starts.size()) - 1];
}

size_t Lines::endOf(unsigned line) const {
  return std::min(text.find_first_of("\r\n", startOf(line)), text.size());
}

size_t Lines::offsetOf(lsp::Position position) const {
  if (position.line < 0 || std::cmp_greater_equal(position.line, starts.size()))
    return position.line < 0 ? 0 : text.size();
  size_t offset = starts[position.line];
  const size_t end = endOf(position.line + 1);
  for (int units = 0;
       offset < end && (units < position.character || utf16UnitsOf(text[offset]) == 0);)
    units += utf16UnitsOf(text[offset++]);
  return offset;
}

lsp::Position Lines::positionOf(size_t offset) const {
  offset = std::min(offset, text.size());
  const auto start = std::prev(llvm::upper_bound(starts, offset));
  int units = 0;
  for (const unsigned char byte : text.slice(*start, offset))
    units += utf16UnitsOf(byte);
  return {static_cast<int>(start - starts.begin()), units};
}

} // namespace tidy
