#include "fixits/python/Draft.h"

namespace tidy::python {
namespace {

/// Whether `=` follows this field of a string, after any brackets and comments.
bool endsInEquals(const Node &field) {
  StringRef rest = field.up().text.substr(field.end() - field.up().begin);
  while ((rest = rest.ltrim(" \t\f\r\n\\),")).starts_with("#"))
    rest = rest.substr(rest.find_first_of("\r\n"));
  return rest.starts_with("=");
}

/// How the program can see the text of this code; empty if it cannot.
StringRef quotationAround(const Node &node) {
  for (const Node *part = &node; part->parent; part = part->parent) {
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

std::string operand(const Node &node) {
  return node.is(Kind::Name, Kind::Attribute, Kind::Call, Kind::Subscript) &&
                 !node.text.contains('\n')
             ? node.text.str()
             : fmt::format("({})", node.text);
}

std::string textWith(const Node &root, Replacements replaced) {
  std::string text;
  unsigned done = root.begin;
  for (const auto &[node, replacement] : replaced) {
    text += root.text.slice(done - root.begin, node->begin - root.begin).str() + replacement;
    done = node->end();
  }
  return text + root.text.substr(done - root.begin).str();
}

llvm::SmallVector<const Node *> usesOf(const Program &program, const Scope &scope, StringRef name) {
  llvm::SmallVector<const Node *> uses;
  forEachWithin(*scope.node, [&](const Node &node) {
    if (node.is(Kind::Name) && node.word == name &&
        program.scopes.around(node).binderOf(name) == &scope)
      uses.push_back(&node);
  });
  return uses;
}

bool runsWithItsStatement(const Node &node) {
  const Node &statement = statementOf(node);
  return statement.is(Kind::Statement, Kind::Return) && !findAround(node, [&](const Node &above) {
           return above.is(Kind::Boolean, Kind::Conditional, Kind::Comprehension, Kind::Lambda) &&
                  statement.contains(above);
         });
}

Draft::Draft(const Program &program, const Node &anchor)
    : Proof(program.routineOf(program.scopes.around(anchor))), program(program), anchor(anchor),
      scope(program.scopes.around(anchor)), document(program.document) {
  if (llvm::any_of(scope.decorators(), [&](const Node *decorator) {
        return isUnder(program.pathOf(*decorator), "torch.jit");
      }))
    risk("TorchScript may not compile the new text");
  if (const StringRef quotation = quotationAround(anchor); !quotation.empty())
    risk(quotation.str());
}

std::string Draft::withoutAxes(const Node &tensor) const {
  return operand(tensor) + (certain(tensor).hasNoAxes() ? "" : ".reshape(())");
}

std::string Draft::freshName(const std::string &wanted) const {
  auto isTaken = [&](StringRef name) {
    return scope.binderOf(name) || findWithin(*scope.node, [&](const Node &node) {
             return node.is(Kind::Name) && node.word == name;
           });
  };
  std::string name = wanted;
  for (int number = 2; isTaken(name); ++number)
    name = fmt::format("{}_{}", wanted, number);
  return name;
}

bool Draft::isBoundAtAnchor(StringRef name) const {
  const Scope *binder = scope.binderOf(name);
  if (!binder)
    return false;
  const Node &first = *binder->variables.find(name)->second.first;
  if (findAround(first, [](const Node &above) { return above.is(Kind::Parameter); }))
    return true;
  const Node &statement = statementOf(first);
  if (!statement.is(Kind::Statement, Kind::Import, Kind::ImportFrom))
    return false;
  // A function is taken to run after the scope around it has been set up.
  const bool isEarlier = statement.end() <= anchor.begin;
  return (isEarlier && statement.up().contains(anchor)) ||
         (binder != &scope && scope.isFunction() && !binder->isFunction() &&
          statement.parent == binder->node);
}

std::string Draft::newLineAt(const Node &statement) {
  const StringRef indentation =
      document.text().slice(document.startOfLine(statement.begin), statement.begin);
  const StringRef rest =
      document.text().slice(statement.end(), document.endOfLine(statement.end())).ltrim();
  if (!indentation.trim().empty() || !(rest.empty() || rest.starts_with("#")))
    refuse("the statement shares its line with another");
  return "\n" + indentation.str();
}

void Draft::replace(const Node &first, const Node &last, const std::string &replacement) {
  const std::vector<unsigned> &comments = program.tree.comments;
  for (auto start = llvm::lower_bound(comments, first.begin);
       start != comments.end() && *start < last.end(); ++start)
    if (const StringRef comment = document.text().slice(*start, document.endOfLine(*start));
        !StringRef(replacement).contains(comment))
      insertLineBefore(statementOf(first), comment.str());
  edits.push_back({first.begin, last.end() - first.begin, replacement});
}

void Draft::insert(unsigned offset, const std::string &text) {
  if (const Edit edit{offset, 0, text}; !llvm::is_contained(edits, edit))
    edits.push_back(edit);
}

void Draft::insertLineBefore(const Node &statement, const std::string &line) {
  edits.push_back({statement.begin, 0, line + newLineAt(statement)});
}

void Draft::insertLineAfter(const Node &statement, const std::string &line) {
  const unsigned end = document.endOfLine(statement.end());
  // Another fix may add a line after a loop that ends here too. Starting earlier keeps this one
  // inside that loop.
  const unsigned begin =
      statement.isLoop() ? end : std::max(statement.begin, document.startOfLine(end));
  edits.push_back(
      {begin, end - begin, document.text().slice(begin, end).str() + newLineAt(statement) + line});
}

/// It must not be the last of its block. A comment after it stays.
void Draft::remove(const Node &statement) {
  newLineAt(statement);
  const size_t next = document.text().find_first_not_of(" \t\r\n", statement.end());
  edits.push_back({statement.begin, static_cast<unsigned>(next - statement.begin), ""});
  if (document.positionOf(next).cell != document.positionOf(statement.begin).cell)
    refuse("the statements are in different cells");
}

void Draft::setArgument(const Node &call, int position, StringRef keyword,
                        const std::string &value) {
  if (const Node &given = call.argument(position, keyword); given.exists())
    return replace(given, value);
  if (call.hasSplat() || (call.last().is(Kind::Comprehension) && call.last().end() == call.end())) {
    refuse("the arguments are not all written out");
    return;
  }
  // After the brackets that may enclose the last argument, and before a comma that ends the list.
  unsigned place = call.end() - 1;
  const bool isFirst = call.children.size() == 1;
  if (!isFirst) {
    const StringRef tail = document.text().slice(call.last().end(), place).split('#').first;
    place = call.last().end() + tail.rfind(')') + 1;
  }
  insert(place, fmt::format("{}{}={}", isFirst ? "" : ", ", keyword, value));
}

void Draft::requirePure(const Node &node) {
  const Node *effect = findWithin(node, [&](const Node &part) {
    if (!part.is(Kind::Call))
      return part.is(Kind::Assign, Kind::Yield);
    if (const std::optional<TensorCall> call = TensorCall::of(program, part))
      return call->isInPlace || call->has(Trait::Random);
    return !isOneOf(part.calleeName(),
                    {"len", "size", "dim", "numel", "item", "float", "int", "bool"});
  });
  if (effect)
    refuse(fmt::format("`{}` may have side effects",
                       effect->is(Kind::Call) ? (*effect)[0].text : effect->text));
}

Fix Draft::finish(const std::string &title, std::optional<Claim> claim) {
  llvm::stable_sort(edits, [](const Edit &a, const Edit &b) {
    return std::tie(a.offset, a.length) < std::tie(b.offset, b.length);
  });
  std::vector<Edit> inFile;
  if (!isRefused())
    for (const Edit &edit : edits)
      inFile.push_back(document.inFile(edit));
  return conclude(title, claim, std::move(inFile));
}

} // namespace tidy::python
