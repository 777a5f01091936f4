// A fix in the making: its edits, and what speaks against them.
#pragma once

#include "fixits/source/Spelling.h"
#include "fixits/source/proofs/Preconditions.h"
#include "lint/support/Text.h"
#include "passes/source/solve/Analysis.h"

namespace tidy::source {

class FixBuilder : public Proof {
public:
  /// `anchor` is the code that the finding is about.
  FixBuilder(const Analysis &analysis, const Node &anchor);

  const Analysis &analysis;
  const Unit &unit;
  const Node &anchor;
  const Scope &scope;
  const Spelling &spelling;

  Guess guessOf(const Node &node) const { return analysis.guessOf(node); }
  const Code &codeOf(const Node &node) const { return routine.codeOf(&node); }
  const Certain &certain(const Node &node) const { return codeOf(node).value; }
  /// The tensor of `t.item()`, `float(t)`, `int(t)` or `bool(t)`; else null.
  const Node *tensorReadBy(const Node &node) const;
  bool hasRead(const Node &node) const {
    return findWithin(node, [&](const Node &part) { return tensorReadBy(part); });
  }
  /// Whether the call is of this builtin of Python, or of the function of C++ that stands for it.
  static bool callsBuiltin(const Node &call, std::initializer_list<StringRef> names);
  /// Whether a call only works out a number or a fact on the host.
  bool isHostQuery(const Node &call) const;

  // Text.
  /// One of the patterns of `spelling`, or one like them.
  std::string spelled(StringRef pattern, const auto &...arguments) {
    return fmt::format(fmt::runtime(withNames(pattern)), arguments...);
  }
  std::string text(const Node &node);
  /// In brackets if `.method()` could not follow it.
  std::string operand(const Node &node);
  /// For what may have been the object of `->`.
  std::string argument(const Node &node) { return isPointedTo(node) ? operand(node) : text(node); }
  /// A host number, converted if torch has no scalar of its type.
  std::string scalar(const Node &node);
  /// Whether `.method()` can follow it as it is.
  bool isPostfix(const Node &node) const;
  /// A tensor with no axes that holds the one element of this one.
  std::string withoutAxes(const Node &tensor);
  /// The text of `root` with some nodes inside it replaced. They are in the order of the text.
  std::string textWith(const Node &root, ArrayRef<std::pair<const Node *, std::string>> replaced);
  /// `wanted`, with a number if the code already has that name.
  std::string freshName(const std::string &wanted) const;

  // Lines.cpp. A passage is some statements, written as if they began in the first column.
  /// Text from this statement, or all of it, as a part of a passage.
  std::string passage(StringRef written, const Node &statement);
  std::string passage(const Node &node);
  /// The passage under an `if`, unless the condition is empty.
  std::string under(const std::string &condition, const std::string &body);
  std::string under(const std::string &condition, const std::string &body,
                    const std::string &otherwise);
  /// The passage one level further in.
  std::string indented(StringRef body);
  /// The passage as it must be written where this statement starts.
  std::string laidOut(StringRef body, const Node &statement);
  void replaceStatements(const Node &first, const Node &last, const std::string &body);

  // Names.cpp.
  /// The variables that surely have a value whenever the anchor runs, nearest first.
  SmallVector<const Variable *> visibleVariables() const;
  bool isBoundAtAnchor(const Variable &variable) const { return isBoundAt(variable, anchor); }
  /// The place is in the anchor's function.
  bool isBoundAt(const Variable &variable, const Node &place) const;
  /// Whether a name, a chain of attributes or a literal means there what it means where it stands.
  bool meansTheSameAt(const Node &expression, const Node &place) const;
  /// Of a name that belongs to the anchor's function, and that no other code can reach; else null.
  const Variable *localOf(const Node &name) const;
  /// What a local variable is given by its only assignment; anything else is its own value.
  const Node &valueOf(const Node &node) const;
  /// Whether a position ends in a subtraction or a negation, and so may count from the end.
  bool mayBeNegative(const Node &position) const;
  SmallVector<const Node *> usesOf(const Variable &variable) const;
  void riskNeedingXla();
  /// How Python can spell this member of a module. If it cannot, the module is imported.
  std::string spell(StringRef module, StringRef member);

  // Imports.cpp. Each place is the same for all the fixes of a file, so that they share the edit.
  /// Where isort would put it. The import `inPlaceOf`, if any, goes.
  void addImport(const std::string &statement, const Node *inPlaceOf = nullptr);
  /// The name of a package at the top of the file, which imports it if need be. Empty if the file
  /// imports it only under a condition.
  std::string nameAtTop(StringRef package);
  /// A function, after the imports.
  void addDefinition(const std::string &definition);
  /// In C++, before the `#include` that ends in `other`.
  void includeBeside(StringRef header, StringRef other);

  // Edits. Comments in a range that the new text lacks are kept before it.
  void replace(const char *begin, const Node &last, const std::string &replacement);
  void replace(const Node &node, const std::string &replacement);
  void replaceText(StringRef range, const std::string &replacement);
  void insert(const char *place, const std::string &inserted);
  void insertLineBefore(const Node &statement, const std::string &line);
  void insertLineAfter(const Node &statement, const std::string &line);
  void remove(const Node &statement);
  /// Any statement of Python, with an `if` that has nothing else to do.
  void removeLine(const Node &statement);
  /// Of a call, by their values, or the items of an import. Absent ones are passed over.
  void removeArguments(const Node &list, ArrayRef<const Node *> values);
  /// Replaces the argument at this position or with this keyword, or else adds it.
  void setArgument(const Node &call, int position, StringRef keyword, const std::string &value);

  /// The part of the code that may have a side effect; else null.
  const Node *effectIn(const Node &node) const;
  /// Refuses unless evaluating it again, or when the original would not, changes nothing.
  void requirePure(const Node &node);
  /// With no claim, the fix is unsafe.
  Fix finish(const std::string &title, std::optional<Claim> claim = std::nullopt);

protected:
  /// A line end, and the indentation of a statement that can have a line before it.
  std::string newLineAt(const Node &statement);
  /// By how much the file indents a block.
  std::string indentationStep(const Node &statement) const;

private:
  static bool isPointedTo(const Node &node) {
    return node.has(Pointer) || (node.is(Kind::Convert) && node.word() == "->");
  }
  std::string withNames(StringRef pattern);

  const SourceText &source;
  std::vector<Edit> edits;
};

/// `x.cuda(...)` to `x.to(device, ...)`. In UseDevice.cpp.
void replaceCudaMethod(FixBuilder &fix, const Node &call, const std::string &device);

/// The tensor of which a node is a part: the `x` of `x[i][j]`.
const Node &withoutIndices(const Node &node);
/// What is assigned to a target, also by `a, b = x, y`; else an absent node.
const Node &assignedTo(const Node &target);
/// The values that the class around a use of `self.name` assigns to it.
SmallVector<const Node *> valuesOfField(const Unit &unit, const Node &field);

/// Whether the node runs exactly once whenever its statement does.
bool runsWithItsStatement(const Node &node);

} // namespace tidy::source
