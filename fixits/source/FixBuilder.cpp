#include "fixits/source/FixBuilder.h"

#include "fixits/source/Rewrites.h"
#include "passes/source/library/Libraries.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

constexpr const char *inMacro = "it is inside a macro expansion";

bool comesFirst(const Edit &a, const Edit &b) {
  return std::tie(a.offset, a.length) < std::tie(b.offset, b.length);
}

/// Whether `=` follows this field of a string, after any brackets and comments.
bool endsInEquals(const Node &field) {
  StringRef rest(field.end(), field.up().end() - field.end());
  while ((rest = rest.ltrim(" \t\f\r\n\\),")).starts_with("#"))
    rest = rest.substr(rest.find_first_of("\r\n"));
  return rest.starts_with("=");
}

/// How the program can see the text of this code; empty if it cannot.
StringRef quotationAround(const Node &node) {
  for (const Node *part = &node; part->exists(); part = &part->up()) {
    if (!part->up().is(Kind::String))
      continue;
    if (endsInEquals(*part))
      return "the `=` in the f-string prints this code, so the string changes with it";
    if (isTemplateString(part->up()))
      return "a t-string keeps the text of this code, so the template changes with it";
  }
  return "";
}

} // namespace

Fix combined(Fix one, const Fix &other) {
  if (!other.isAutomatic())
    return other;
  for (const Edit &edit : other.edits) {
    // What lies inside an edit comes up again in the next round.
    if (llvm::any_of(one.edits, [&](const Edit &known) {
          return known != edit && known.offset < edit.offset + edit.length &&
                 edit.offset < known.offset + known.length;
        }))
      return one;
  }
  for (const Edit &edit : other.edits)
    if (!llvm::is_contained(one.edits, edit))
      one.edits.push_back(edit);
  llvm::stable_sort(one.edits, comesFirst);
  one.safety = Safety::Unsafe;
  return one;
}

bool runsWithItsStatement(const Node &node) {
  const Node &statement = statementOf(node);
  return statement.is(Kind::Statement, Kind::Return) && !statement.has(Implicit) &&
         !findAround(node, [&](const Node &above) {
           return (above.is(Kind::Boolean, Kind::Conditional, Kind::Comprehension) ||
                   (above.is(Kind::Opaque) && above.word() == ",")) &&
                  statement.contains(above);
         });
}

FixBuilder::FixBuilder(const Analysis &analysis, const Node &anchor)
    : Proof(analysis.routineOf(analysis.unit.around(anchor))), analysis(analysis),
      unit(analysis.unit), anchor(anchor), scope(unit.around(anchor)),
      spelling(analysis.isCxx() ? cxxSpelling : pythonSpelling), source(*unit.source) {
  if (anchor.has(InMacro) || anchor.has(FromMacro))
    refuse(inMacro);
  if (const std::string reason = source.whyReadOnly(); !reason.empty())
    refuse(reason);
  if (!scope.doubt.empty())
    risk(scope.doubt.str());
  if (llvm::any_of(scope.decorators(), [&](const Node &decorator) {
        return isUnder(unit.pathOf(decorator), "torch.jit");
      }))
    risk("TorchScript may not compile the new text");
  if (const StringRef quotation = quotationAround(anchor); !quotation.empty())
    risk(quotation.str());
}

bool FixBuilder::callsBuiltin(const Node &call, std::initializer_list<StringRef> names) {
  return call.is(Kind::Call) && isOneOf(call[0].word(), names) &&
         (call[0].is(Kind::Library) || (call[0].is(Kind::Name) && call[0].link == 0));
}

const Node *FixBuilder::tensorReadBy(const Node &node) const {
  if (const Node *tensor = analysis.tensorReadBy(node))
    return tensor;
  return callsBuiltin(node, {"int"}) && node.count == 2 && guessOf(node[1]).isOnDevice() ? &node[1]
                                                                                         : nullptr;
}

bool FixBuilder::isHostQuery(const Node &call) const {
  if (isOneOf(call.calleeName(), {"len", "size", "dim", "numel"}))
    return true;
  const std::string path = unit.certainPathOf(call[0]);
  return callsBuiltin(call, {"isinstance", "hasattr"}) ||
         isOneOf(path,
                 {"torch.finfo", "torch.iinfo", "torch.is_grad_enabled", "torch.is_tensor"}) ||
         (callsBuiltin(call, {"float"}) && call[1].is(Kind::String));
}

std::string FixBuilder::withNames(StringRef pattern) {
  std::string result;
  while (!pattern.empty()) {
    const bool isFunctional = pattern.consume_front("$$");
    const bool isTorch = isFunctional || pattern.consume_front("$");
    if (!isTorch && !pattern.consume_front("@")) {
      result += pattern.front();
      pattern = pattern.drop_front();
      continue;
    }
    const StringRef name = pattern.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    pattern = pattern.drop_front(name.size());
    if (!isTorch && scope.lookUp(name))
      refuse(fmt::format("the fix needs Python's own `{}`, which the file hides", name));
    result += !isTorch           ? name.str()
              : analysis.isCxx() ? (unit.torchPrefix + name).str()
                                 : spell(isFunctional ? "torch.nn.functional" : "torch", name);
  }
  return result;
}

std::string FixBuilder::text(const Node &node) {
  if (node.has(InMacro))
    refuse(inMacro);
  return node.text().str();
}

std::string FixBuilder::operand(const Node &node) {
  // `p->item<float>()` has the object `p->`, which is no expression of its own.
  if (isPointedTo(node))
    return "(*" + (node.is(Kind::Convert) && node.word() == "->" ? operand(node[0]) : text(node)) +
           ")";
  return isPostfix(node) ? text(node) : "(" + text(node) + ")";
}

bool FixBuilder::isPostfix(const Node &node) const {
  const StringRef own = node.text();
  if (!analysis.isCxx())
    return node.is(Kind::Name, Kind::Attribute, Kind::Call, Kind::Subscript) &&
           !own.contains('\n') && !node.has(Awaited);
  return node.is(Kind::Name, Kind::Attribute, Kind::Call, Kind::Subscript) ||
         (node.is(Kind::Convert) && llvm::isAlpha(own.front())) ||
         (node.is(Kind::Number, Kind::Constant) &&
          own.find_first_of(" +-*/%<>?&|^!~(") == StringRef::npos);
}

std::string FixBuilder::scalar(const Node &node) {
  if (analysis.isCxx() && (node.has(OddNumber) || !node.isDeclaredNumber()))
    return fmt::format("static_cast<{}>({})",
                       node.declared >= Declared::Float ? "double" : "int64_t", text(node));
  return !analysis.isCxx() && literalNumber(node) ? text(node) : operand(node);
}

std::string FixBuilder::withoutAxes(const Node &tensor) {
  // A read takes one element under any number of axes, which would broadcast.
  return certain(tensor).hasNoAxes() ? operand(tensor)
                                     : spelled(spelling.withoutAxes, operand(tensor));
}

std::string FixBuilder::textWith(const Node &root,
                                 ArrayRef<std::pair<const Node *, std::string>> replaced) {
  std::string result;
  const char *done = root.start;
  text(root);
  for (const auto &[node, replacement] : replaced) {
    if (node->has(InMacro) || node->start < done || node->end() > root.end()) {
      refuse(inMacro);
      return "";
    }
    result.append(done, node->start).append(replacement);
    done = node->end();
  }
  return result.append(done, root.end());
}

std::string FixBuilder::freshName(const std::string &wanted) const {
  auto isTaken = [&](StringRef name) {
    return scope.lookUp(name) ||
           (analysis.isCxx() ? scope.node->text().contains(name)
                             : findWithin(*scope.node, [&](const Node &node) {
                                 return node.is(Kind::Name) && node.word() == name;
                               }) != nullptr);
  };
  std::string name = wanted;
  for (int number = 2; isTaken(name); ++number)
    name = fmt::format("{}_{}", wanted, number);
  return name;
}

std::string FixBuilder::newLineAt(const Node &statement) {
  const unsigned begin = unit.offsetOf(statement.start);
  const unsigned end = unit.offsetOf(statement.end());
  const StringRef before = source.text().slice(source.startOfLine(begin), begin);
  const StringRef rest = source.text().slice(end, source.endOfLine(end)).ltrim();
  if (!analysis.isCxx() && (!before.trim().empty() || !(rest.empty() || rest.starts_with("#"))))
    refuse("the statement shares its line with another");
  return "\n" + before.take_while([](char c) { return c == ' ' || c == '\t' || c == '\f'; }).str();
}

std::string FixBuilder::indentationStep(const Node &statement) const {
  auto indentationOf = [&](const Node &node) {
    return source.lineAt(unit.offsetOf(node.start)).take_while(llvm::isSpace);
  };
  const Node &owner = statement.up().up();
  const StringRef step =
      indentationOf(statement).substr(owner.exists() ? indentationOf(owner).size() : 0);
  return step.empty() || !owner.exists() ? "    " : step.str();
}

void FixBuilder::replace(const Node &node, const std::string &replacement) {
  if (node.has(FromMacro))
    refuse(inMacro);
  replace(node.start, node, replacement);
}

void FixBuilder::replace(const char *first, const Node &last, const std::string &replacement) {
  const unsigned begin = unit.offsetOf(first);
  const unsigned end = unit.offsetOf(last.end());
  if (last.has(InMacro) || end < begin) {
    refuse(inMacro);
    return;
  }
  const Node &statement =
      statementOf(anchor.start <= first && first < anchor.end() ? anchor : last);
  std::string comments;
  for (auto trivia = llvm::partition_point(unit.trivia,
                                           [&](const Trivia &each) { return each.begin < begin; });
       trivia != unit.trivia.end() && trivia->begin < end; ++trivia) {
    const StringRef lost = source.text().slice(trivia->begin, trivia->end).rtrim();
    if (trivia->sort == Trivia::Directive)
      refuse("a preprocessor directive is in the way");
    else if (StringRef(replacement).contains(lost))
      continue;
    // It may print its argument or turn it into a string, in this configuration or another.
    else if (trivia->sort == Trivia::Macro)
      risk(fmt::format("the macro `{}` is dropped, with whatever else it does", lost));
    else if (analysis.isCxx())
      comments += lost.str() + newLineAt(statement);
    else
      insertLineBefore(statement, lost.str());
  }
  edits.push_back({begin, end - begin, comments + replacement});
}

void FixBuilder::replaceText(StringRef range, const std::string &replacement) {
  edits.push_back({unit.offsetOf(range.begin()), static_cast<unsigned>(range.size()), replacement});
}

void FixBuilder::insert(const char *place, const std::string &inserted) {
  if (const Edit edit{unit.offsetOf(place), 0, inserted}; !llvm::is_contained(edits, edit))
    edits.push_back(edit);
}

void FixBuilder::insertLineBefore(const Node &statement, const std::string &line) {
  const unsigned begin = unit.offsetOf(statement.start);
  const Node &block = statement.up();
  if (analysis.isCxx()) {
    const StringRef before = source.text().take_front(begin).rtrim();
    text(statement);
    if (before.substr(before.find_last_of("\r\n") + 1).ltrim().starts_with("#pragma"))
      refuse("a `#pragma` applies to the statement");
    // A jump may not pass a declaration.
    if (block.up().is(Kind::Case) ||
        llvm::any_of(block.children(), [](const Node &other) { return other.word() == "goto"; }))
      refuse("a `switch` or a `goto` would jump past the new variable");
    if (block.has(Implicit))
      refuse("the statement has no braces around it, so no line can be added");
  }
  edits.push_back({begin, 0, line + newLineAt(statement)});
}

void FixBuilder::insertLineAfter(const Node &statement, const std::string &line) {
  const unsigned last = unit.offsetOf(statement.end());
  const StringRef rest = source.text().slice(last, source.endOfLine(last));
  // A remark at the end of the line stays with its statement.
  const unsigned end =
      last + (!analysis.isCxx() || (rest.ltrim().starts_with("//") && !rest.ends_with("\\"))
                  ? rest.size()
                  : 0);
  // Another fix may add a line after a loop that ends here too. Starting earlier keeps this one
  // inside that loop.
  const unsigned begin =
      statement.isLoop() ? end : std::max(unit.offsetOf(statement.start), source.startOfLine(end));
  edits.push_back(
      {begin, end - begin, source.text().slice(begin, end).str() + newLineAt(statement) + line});
}

void FixBuilder::setArgument(const Node &call, int position, StringRef keyword,
                             const std::string &value) {
  if (const Node &given = call.argument(position, keyword); given.exists())
    return replace(given, value);
  if (call.hasSplat() || (call.last().is(Kind::Comprehension) && call.last().end() == call.end())) {
    refuse("the arguments are not all written out");
    return;
  }
  // After the brackets that may enclose the last argument, and before a comma that ends the list.
  const char *place = call.end() - 1;
  const bool isFirst = call.count == 1;
  if (!isFirst)
    place = call.last().end() +
            StringRef(call.last().end(), place - call.last().end()).split('#').first.rfind(')') + 1;
  insert(place, fmt::format("{}{}={}", isFirst ? "" : ", ", keyword, value));
}

const Node *FixBuilder::effectIn(const Node &node) const {
  return findWithin(node, [&](const Node &part) {
    if (!part.is(Kind::Call))
      return part.is(Kind::Assign, Kind::AugAssign, Kind::Yield, Kind::Raise) ||
             (part.is(Kind::Convert, Kind::Opaque) && part.has(Impure));
    if (const std::optional<TensorCall> call = analysis.tensorCallAt(part))
      return call->isInPlace || call->has(Trait::Random);
    // What a library of C++ does is in its name, and a number is all that a query gives.
    if (analysis.isCxx())
      return part[0].has(Resolved) || part.has(Impure) ||
             isOneOf(part.calleeName(), {"forward", "print", "backward", "step"}) ||
             !(part[0].is(Kind::Library) || part[0][0].declared == Declared::Tensor);
    if (isOneOf(part.calleeName(), {"any", "all"}) && guessOf(part).mayBeTensor())
      return false;
    return !isHostQuery(part) && !isUnder(unit.certainPathOf(part[0]), "jax.numpy") &&
           !isOneOf(part.calleeName(), {"item", "float", "int", "bool"});
  });
}

void FixBuilder::requirePure(const Node &node) {
  const Node *effect = effectIn(node);
  if (!effect)
    return;
  if (const std::optional<TensorCall> call = analysis.tensorCallAt(*effect);
      call && call->has(Trait::Random))
    refuse(fmt::format("`{}` draws random numbers", call->name));
  else
    refuse(fmt::format("`{}` may have side effects",
                       effect->is(Kind::Call) ? (*effect)[0].text() : effect->text()));
}

Fix FixBuilder::finish(const std::string &title, std::optional<Claim> claim) {
  llvm::stable_sort(edits, comesFirst);
  // Edits that touch become one, so that clang-tidy and clangd keep their order.
  std::vector<Edit> merged;
  for (const Edit &edit : isRefused() ? std::vector<Edit>() : edits) {
    if (!analysis.isCxx() || merged.empty() ||
        merged.back().offset + merged.back().length != edit.offset) {
      merged.push_back(edit);
      continue;
    }
    merged.back().length += edit.length;
    merged.back().text += edit.text;
  }
  for (Edit &edit : merged)
    edit = source.inFile(edit);
  return conclude(title, claim, std::move(merged));
}

} // namespace tidy::source
