// What a fix adds to the top of a file.
#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"
#include "passes/source/library/Words.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

StringRef moduleOf(const Node &statement) {
  return (statement[0].exists() ? statement[0] : statement[1]).word();
}

StringRef packageOf(const Node &statement) { return moduleOf(statement).split('.').first; }

/// As isort orders them.
enum class Section : uint8_t { Future, Standard, ThirdParty, Own, Relative };

Section sectionOf(const Analysis &analysis, StringRef module) {
  const StringRef package = module.split('.').first;
  if (package.empty())
    return Section::Relative;
  if (package == "__future__")
    return Section::Future;
  if (among<"standard-modules">(package))
    return Section::Standard;
  return package == sharedModule ||
                 !analysis.program.findTopLevel(analysis.module.interface.path, package).empty()
             ? Section::Own
             : Section::ThirdParty;
}

/// Within a section: plain imports first, then the farthest of the relative ones, then by name.
auto orderOf(bool isFrom, StringRef module) {
  const StringRef name = module.ltrim('.');
  return std::tuple(isFrom, static_cast<int>(name.size()) - static_cast<int>(module.size()),
                    name.lower());
}

/// What goes with an import that is removed.
StringRef lineOf(const Unit &unit, const Node &statement) {
  const SourceText &source = *unit.source;
  const StringRef above = source.text().take_front(unit.offsetOf(statement.start));
  const StringRef below = source.text().substr(source.endOfLine(unit.offsetOf(statement.end())));
  const StringRef gapAbove = above.substr(above.rtrim().size());
  const StringRef gapBelow = below.take_while(llvm::isSpace);
  // Of the blank lines on its two sides, the wider gap stays.
  if (neighbourOf(statement, 1).is(Kind::Import) &&
      (above.empty() || gapBelow.count('\n') <= gapAbove.count('\n')))
    return {statement.start, static_cast<size_t>(gapBelow.end() - statement.start)};
  return {gapAbove.begin(), static_cast<size_t>(below.begin() - gapAbove.begin())};
}

/// The imports before the first statement that defines anything or that may ask for a device.
SmallVector<const Node *> leadingImports(const Unit &unit) {
  SmallVector<const Node *> imports;
  for (const Node &statement : unit.root().children())
    if (statement.is(Kind::Import))
      imports.push_back(&statement);
    else if (statement.is(Kind::Function, Kind::Class) ||
             findWithin(statement, [](const Node &part) {
               return part.word().starts_with("cuda") || part.word() == "nccl" ||
                      isOneOf(part.calleeName(), {"to", "device", "init_process_group"});
             }))
      break;
  return imports;
}

/// Where text goes in a file with no import: after its docstring, and before any decorator.
const char *topOf(const Unit &unit) {
  const ArrayRef<Node> top = unit.root().children();
  const Node &first = top[top.size() > 1 && top.front()[0].is(Kind::String) ? 1 : 0];
  const bool isDecorated = first.is(Kind::Function, Kind::Class) && !first.decorators().empty();
  const SourceText &source = *unit.source;
  return isDecorated ? source.text().data() +
                           source.startOfLine(unit.offsetOf(first.decorators().front().start))
                     : first.start;
}

} // namespace

void FixBuilder::addImport(const std::string &statement, const Node *inPlaceOf) {
  SmallVector<const Node *> imports = leadingImports(unit);
  // Code may set the environment before it imports torch, so nothing goes above that import.
  for (const Node &other : unit.root().children())
    if (other.is(Kind::Import) && other.end() <= anchor.start &&
        !llvm::is_contained(imports, &other)) {
      if (other.text() == statement)
        return;
      if (packageOf(other) == "torch" && statement.starts_with("import torch_"))
        imports = {&other};
    }
  llvm::erase_if(imports, [&](const Node *other) {
    return !scope.isFunction() && other->end() > anchor.start;
  });
  if (llvm::any_of(imports, [&](const Node *other) { return other->text() == statement; }))
    return;
  if (inPlaceOf && imports.size() == 1)
    return replace(*inPlaceOf, statement);
  if (inPlaceOf) {
    llvm::erase(imports, inPlaceOf);
    replaceText(lineOf(unit, *inPlaceOf), "");
  }
  if (imports.empty())
    return insert(topOf(unit), statement + "\n");

  const StringRef module = StringRef(statement).split(' ').second.split(' ').first;
  const Section section = sectionOf(analysis, module);
  auto sectionAt = [&](const Node *other) { return sectionOf(analysis, moduleOf(*other)); };
  auto precedes = [&](const Node *other) {
    return orderOf((*other)[0].exists(), moduleOf(*other)) <=
           orderOf(statement.starts_with("from"), module);
  };
  // Its place is among the imports that stand together with torch's, or else with any of its
  // section.
  const auto *base = llvm::find_if(imports, [&](const Node *other) {
    return section == Section::ThirdParty && packageOf(*other) == "torch";
  });
  if (base == imports.end())
    base = llvm::find_if(imports, [&](const Node *other) { return sectionAt(other) == section; });
  const Node *before = imports.front();
  const Node *after = nullptr;
  const std::string gap = base == imports.end() ? "\n" : "";
  if (base == imports.end()) {
    for (const Node *other : imports)
      after = sectionAt(other) < section ? other : after;
  } else {
    auto adjoins = [&](const auto *next) {
      return sectionAt(next[-1]) == sectionAt(*next) &&
             (next[-1] + 1 == inPlaceOf ||
              (next[-1] + 1 == *next &&
               StringRef(next[-1]->end(), (*next)->start - next[-1]->end()).count('\n') <= 1));
    };
    while (!precedes(*base) && base != imports.begin() && adjoins(base))
      --base;
    before = *base;
    for (const auto *next = base;
         next != imports.end() && precedes(*next) && (next == base || adjoins(next)); ++next)
      after = *next;
  }

  const char *text = source.text().data();
  const Node &beside = after ? *after : *before;
  // A notebook's cell may be indented as a whole.
  const std::string indentation =
      source.lineAt(unit.offsetOf(beside.start)).take_while(llvm::isSpace).str();
  const char *lineEnd = text + source.endOfLine(unit.offsetOf(beside.end()));
  if (!after)
    insert(beside.start, statement + "\n" + gap + indentation);
  else if (beside.end() <= anchor.start && lineEnd > anchor.start)
    insert(beside.end(), "; " + statement);
  else
    insert(lineEnd, gap + "\n" + indentation + statement);
}

std::string FixBuilder::nameAtTop(StringRef package) {
  for (const Node *statement : leadingImports(unit))
    for (const Node &item : statement->children().drop_front())
      if (const Variable *variable = unit.variableOf(item[0]);
          variable && variable->imported == package && !unit.certainPathOf(item[0]).empty())
        return variable->name.str();
  if (unit.module().find(package))
    return "";
  addImport("import " + package.str());
  return package.str();
}

void FixBuilder::addDefinition(const std::string &definition) {
  const SmallVector<const Node *> imports = leadingImports(unit);
  if (imports.empty())
    return insert(topOf(unit), "\n\n" + definition + "\n\n\n");
  const Node &last = *imports.back();
  const unsigned lineEnd = source.endOfLine(unit.offsetOf(last.end()));
  if (newLineAt(last) != "\n")
    refuse("the imports are indented");
  if (!scope.isFunction() && anchor.start < last.start)
    refuse("it runs before the file's imports");
  const size_t lineEnds = source.text().substr(lineEnd).take_while(llvm::isSpace).count('\n');
  insert(source.text().data() + lineEnd,
         "\n\n\n" + definition + std::string(3 - std::min<size_t>(lineEnds, 3), '\n'));
}

void FixBuilder::includeBeside(StringRef header, StringRef other) {
  const StringRef above = source.text().take_front(unit.offsetOf(anchor.start));
  const size_t at = above.rfind(other);
  if (above.contains(header))
    return;
  if (at == StringRef::npos ||
      source.positionOf(at, 0).path != source.positionOf(above.size(), 0).path)
    refuse(fmt::format("the file must include <{}> first", header));
  else
    insert(above.data() + source.startOfLine(at), fmt::format("#include <{}>\n", header));
}

} // namespace tidy::source
