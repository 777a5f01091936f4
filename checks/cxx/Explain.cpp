#include "checks/cxx/Explain.h"

#include "lint/support/Files.h"

#include "clang/AST/ASTContext.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace tidy::cxx {
namespace {

constexpr size_t longestQuotation = 48;

Location locate(const ASTContext &context, SourceRange range) {
  const SourceManager &sources = context.getSourceManager();
  const SourceLocation begin = sources.getFileLoc(range.getBegin());
  const SourceLocation end = Lexer::getLocForEndOfToken(sources.getFileLoc(range.getEnd()), 0,
                                                        sources, context.getLangOpts());
  const auto [file, offset] = sources.getDecomposedLoc(begin);
  const unsigned column = sources.getColumnNumber(file, offset);
  const StringRef line =
      sources.getBufferData(file).substr(offset + 1 - column).take_until([](char c) {
        return c == '\r' || c == '\n';
      });
  SmallString<256> path = sources.getFilename(begin);
  sources.getFileManager().makeAbsolutePath(path);
  const bool endsAfter = end.isValid() && sources.getFileID(end) == file && begin < end;
  return {realPath(path), sources.getLineNumber(file, offset), column,
          endsAfter ? sources.getFileOffset(end) - offset : 1, line.str()};
}

/// The innermost function around a place, with its classes and namespaces. A lambda adds no name.
std::string scopeAround(const Program &program, SourceLocation place) {
  const SourceManager &sources = program.context.getSourceManager();
  const DeclContext *scope = nullptr;
  for (const FunctionDecl *function : program.functions.definitions)
    if (const CharSourceRange range = sources.getExpansionRange(function->getSourceRange());
        !closureOf(function) && range.isValid() &&
        sources.getFileID(range.getBegin()) == sources.getFileID(place) &&
        !(place < range.getBegin()) && !(range.getEnd() < place) &&
        (!scope || scope->Encloses(function)))
      scope = function;
  SmallVector<std::string> names;
  for (; scope; scope = scope->getParent())
    if (const auto *named = dyn_cast<NamedDecl>(scope); named && named->getDeclName())
      // A constructor's name would hold the arguments of its template.
      names.push_back(named->getNameAsString().substr(0, named->getNameAsString().find('<')));
  return llvm::join(llvm::reverse(names), "::");
}

std::string baselinePlaceOf(const Program &program, SourceLocation place, SourceRange code) {
  const SourceManager &sources = program.context.getSourceManager();
  place = sources.getFileLoc(place);
  const auto [file, offset] = sources.getDecomposedLoc(place);
  auto offsetOf = [&](SourceLocation edge) {
    const auto [other, otherOffset] = sources.getDecomposedLoc(sources.getFileLoc(edge));
    return other == file ? otherOffset : offset;
  };
  return codePlace(scopeAround(program, place), sources.getBufferData(file),
                   std::min(offset, offsetOf(code.getBegin())),
                   std::max(offset, offsetOf(code.getEnd())));
}

StringRef describe(Origin::Kind kind) {
  switch (kind) {
  case Origin::Read:
    return "a value that is read from a tensor";
  case Origin::Count:
    return "the number of elements that are selected";
  case Origin::Counter:
    return "a counter that advances with each step,";
  case Origin::Schedule:
    return "a counter that advances with each epoch,";
  case Origin::Random:
    return "a random number that is drawn";
  case Origin::Longest:
    return "the longest length in the batch, found";
  default:
    return "the contents of a batch, which reach the host";
  }
}

/// `range` is what is underlined, and `code` what a baseline knows the finding by.
Diagnosis diagnosisWithin(const Program &program, SourceRange range, SourceRange code,
                          std::string message) {
  return {{.message = std::move(message),
           .location = locate(program.context, range),
           .places = {baselinePlaceOf(program, range.getBegin(), code)}},
          program.context.getSourceManager().getFileLoc(range.getBegin())};
}

} // namespace

Diagnosis diagnosisAt(const Program &program, SourceRange range, std::string message) {
  return diagnosisWithin(program, range, range, std::move(message));
}

Diagnosis diagnosisAt(const Program &program, const Site &site, std::string message) {
  const std::optional<TorchCall> call = TorchCall::of(site.stmt);
  const bool pointsAtOperand = call &&

                               isOneOf(call->name, {"[]", "<<"});
  const SourceRange range = pointsAtOperand ? call->argument(1)->getSourceRange()
                            : call          ? call->location()
                                            : cast<Expr>(site.stmt)->getExprLoc();
  Diagnosis diagnosis =
      diagnosisWithin(program, range, site.stmt->getSourceRange(), std::move(message));
  addHeat(diagnosis, program, site);
  return diagnosis;
}

std::string lineOf(const Program &program, const Diagnosis &diagnosis, SourceLocation place) {
  const Location location = locate(program.context, place);
  if (location.path == diagnosis.finding.location->path)
    return fmt::format("line {}", location.line);
  return fmt::format("{}:{}", llvm::sys::path::filename(location.path), location.line);
}

void addHeat(Diagnosis &diagnosis, const Program &program, const Site &site) {
  const Heat &heat = site.heat;
  const SourceLocation place = heat.loop ? heat.loop->getBeginLoc() : heat.function->getLocation();
  const bool trains = program.loops.roleOf(heat.loop) == LoopRole::Training;
  const auto *method = dyn_cast<CXXMethodDecl>(heat.function);
  const std::string name = (method ? identifierOf(method->getParent()).str() + "::" : "") +
                           heat.function->getNameAsString();
  const std::string when =
      heat.loop ? fmt::format("in every step of the {} at {}", trains ? "training loop" : "loop",
                              lineOf(program, diagnosis, place))
                : fmt::format("in every call of `{}`", name);
  const std::string through =
      site.function().decl == heat.function || identifierOf(site.function().decl).empty()
          ? ""
          : fmt::format(", through `{}`", identifierOf(site.function().decl));
  diagnosis.finding.chain.push_back({"runs", when + through});
  diagnosis.chainLocations.push_back(program.context.getSourceManager().getFileLoc(place));
}

void addOrigin(Diagnosis &diagnosis, const Program &program, const Origins &origins) {
  const SourceManager &sources = program.context.getSourceManager();
  const Origin first = *llvm::min_element(origins, [&](Origin a, Origin b) {
    return a.isData() != b.isData()
               ? a.isData()
               : sources.isBeforeInTranslationUnit(a.at->getBeginLoc(), b.at->getBeginLoc());
  });
  const SourceLocation place = first.at->getBeginLoc();
  const std::string line = lineOf(program, diagnosis, place);
  if (first.isData() && line == lineOf(program, diagnosis, diagnosis.location))
    return;
  diagnosis.finding.chain.insert(diagnosis.finding.chain.begin(),
                                 {"from", fmt::format("{} at {}", describe(first.kind), line)});
  diagnosis.chainLocations.insert(diagnosis.chainLocations.begin(), sources.getFileLoc(place));
}

std::function<Behaviour(const Target &)> inSituation(Situation situation) {
  return [situation](const Target &target) { return target.stack->on(situation); };
}

std::string quoted(const Program &program, const Expr *expr, StringRef otherwise) {
  const StringRef text =
      expr ? Lexer::getSourceText(CharSourceRange::getTokenRange(written(expr)->getSourceRange()),
                                  program.context.getSourceManager(), program.context.getLangOpts())
           : "";
  const bool fits = !text.empty() && text.size() <= longestQuotation &&
                    text.find_first_of("\r\n`") == StringRef::npos;
  return fits ? fmt::format("`{}`", text) : otherwise.str();
}

} // namespace tidy::cxx
