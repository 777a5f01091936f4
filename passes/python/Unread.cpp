#include "passes/python/Unread.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/UnicodeCharRanges.h"

namespace tidy::python {
namespace {

/// Python reads names in the form NFKC, which makes plain letters of these.
bool hasLetterVariant(StringRef name) {
  static constexpr std::array<llvm::sys::UnicodeCharRange, 19> variants = {{
      {0xAA, 0xAA},       {0xBA, 0xBA},       {0x132, 0x133},     {0x17F, 0x17F},
      {0x1C7, 0x1CC},     {0x1F1, 0x1F3},     {0x2B0, 0x2B8},     {0x2E1, 0x2E3},
      {0x1D2C, 0x1DBF},   {0x2071, 0x209C},   {0x2102, 0x217F},   {0x2C7C, 0x2C7D},
      {0xA7F2, 0xA7F4},   {0xFB00, 0xFB06},   {0xFE33, 0xFE4F},   {0xFF10, 0xFF5A},
      {0x107A5, 0x107A5}, {0x1D400, 0x1D6A3}, {0x1D7CE, 0x1D7FF},
  }};
  std::wstring letters;
  return !llvm::isASCII(name) && llvm::ConvertUTF8toWide(name, letters) &&
         llvm::any_of(letters, [](wchar_t letter) {
           return llvm::sys::UnicodeCharSet(variants).contains(letter);
         });
}

bool runsModelFromText(const Program &program, const Node &call) {
  if (!isOneOf(call.calleeName(), {"exec", "eval"}) || !call[0].is(Kind::Name) ||
      !program.valueOf(call[0]).is(Type::Library))
    return false;
  const Scope &function = program.scopes.around(call);
  return (call.calleeName() == "exec" && function.node->word == "forward") ||
         findWithin(call, [&](const Node &part) {
           const Value &text = program.valueOf(part);
           return text.is(Type::Text) &&
                  hasPart(text.path, {"def forward", ".backward(", ".item("});
         });
}

} // namespace

std::vector<Gap> findUnreadCode(const Program &program) {
  std::vector<Gap> gaps;
  if (program.framework == Framework::None)
    return gaps;
  llvm::DenseSet<StringRef> spellings;
  forEachWithin(*program.tree.root, [&](const Node &node) {
    if (runsModelFromText(program, node))
      gaps.push_back({Gap::CodeInText, node[0].begin, node[0].end(), node[0].word.str()});
    // A variable's spelling hides no call.
    const bool mayBeCalled =
        node.is(Kind::Function) || (node.is(Kind::Name, Kind::Attribute) &&
                                    node.up().is(Kind::Call) && &node.up()[0] == &node);
    if (mayBeCalled && hasLetterVariant(node.word) && spellings.insert(node.word).second) {
      const unsigned begin = node.begin + node.text.find(node.word);
      gaps.push_back(
          {Gap::Spelling, begin, begin + static_cast<unsigned>(node.word.size()), node.word.str()});
    }
    if (!node.up().is(Kind::Class) || !node.is(Kind::Name, Kind::Attribute))
      return;
    if (const std::string base = program.pathOf(node);
        isInOtherFramework(base) && hasPart(base, {".nn.", "Block", "Chain", "Module"}))
      gaps.push_back(
          {Gap::OtherModel, node.begin, node.end(), StringRef(base).split('.').first.str()});
  });
  return gaps;
}

} // namespace tidy::python
