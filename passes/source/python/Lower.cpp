#include "passes/source/python/Lower.h"

#include "lint/support/Mishaps.h"
#include "lint/support/Text.h"
#include "passes/source/ir/Comments.h"
#include "passes/source/library/Libraries.h"
#include "passes/source/python/Parse.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::python {
namespace {

using source::Unit;

/// `code` is the script or the cell, and starts at the offset `begin`.
std::string wordingOf(const SyntaxError &error, StringRef code, unsigned begin = 0) {
  return error.isInvalid ? withLikelyCause("syntax error: " + error.cause, code,
                                           code.take_front(error.offset - begin).count('\n') + 1)
                         : error.cause;
}

/// The cells that parse. Each of the others becomes a gap.
std::vector<Passage> soundPassages(const Listing &listing, Unit &unit) {
  const StringRef text = unit.source->text();
  std::vector<Passage> sound;
  for (const Passage &passage : listing.passages) {
    Unit alone;
    alone.source = unit.source;
    const std::optional<SyntaxError> error = parse(alone, text, passage);
    const StringRef magic = passage.unknownMagic;
    if (!error)
      sound.push_back(passage);
    else if (magic.empty())
      unit.gaps.push_back(
          {Gap::Syntax, error->offset, error->offset + 1,
           wordingOf(*error, text.slice(passage.begin, passage.end), passage.begin)});
    else
      unit.gaps.push_back({Gap::UnknownMagic, unit.offsetOf(magic.begin()),
                           unit.offsetOf(magic.end()), magic.str()});
  }
  return sound;
}

/// Some of the names are also plain words.
bool mayImport(StringRef bytes, StringRef package) {
  for (size_t start = bytes.find(package); start != StringRef::npos;
       start = bytes.find(package, start + 1))
    if (const StringRef before = bytes.take_front(start).rtrim(' ');
        before.ends_with("import") || before.ends_with("from") || before.ends_with(","))
      return true;
  return false;
}

} // namespace

Lowered lowerFile(StringRef path, std::string bytes, Provider provider) {
  llvm::Expected<std::shared_ptr<Document>> read = Document::read(path, std::move(bytes), provider);
  if (!read)
    return {.error = llvm::toString(read.takeError())};
  const Document &document = **read;
  Lowered lowered;
  for (const Listing &listing : listingsOf(document)) {
    // As a file in a folder is, a script in a notebook is passed over if it names no framework.
    if (!lowered.units.empty() && llvm::none_of(listing.passages, [&](const Passage &part) {
          return mayUseFramework(document.text().slice(part.begin, part.end));
        }))
      continue;
    Unit &unit = *lowered.units.emplace_back(std::make_unique<Unit>());
    unit.source = *read;
    std::optional<SyntaxError> error = parse(unit, document.text(), listing.passages);
    if (error && !document.isScript)
      error = parse(unit, document.text(), soundPassages(listing, unit));
    if (error)
      return {.error = wordingOf(*error, document.text()),
              .errorLine = document.positionOf(error->offset, 0).line};
    llvm::append_range(unit.gaps, listing.gaps);
    bindNames(unit);
    unit.finish();
    source::findUsage(unit);
    findExposures(unit);
    findFrameworks(unit);
    source::readIgnoreComments(unit);
  }
  return lowered;
}

bool mayUseFramework(StringRef bytes) {
  auto isImported = [&](StringRef list) {
    return llvm::any_of(source::wordList(list).words.keys(),
                        [&](StringRef package) { return mayImport(bytes, package); });
  };
  // UTF-16 hides the names, and gets an error of its own.
  return llvm::any_of(std::initializer_list<StringRef>{"torch", "jax", "flax", "tensorflow",
                                                       "keras", "transformers", "nn.Module",
                                                       ".backward()", "def forward("},
                      [&](StringRef sign) { return bytes.contains(sign); }) ||
         bytes.contains('\0') || isImported("torch-packages") || isImported("jax-packages") ||
         isImported("packages-without-rules");
}

} // namespace tidy::python
