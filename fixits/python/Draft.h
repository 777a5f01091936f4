// A fix in the making: its edits, and what speaks against them.
#pragma once

#include "fixits/python/Rewrites.h"
#include "fixits/source/Preconditions.h"
#include "passes/python/Lower.h"
#include "passes/python/TensorCall.h"

namespace tidy::python {

using Replacements = llvm::ArrayRef<std::pair<const Node *, std::string>>;

using source::Claim;
using source::Precondition;

class Draft : public source::Proof {
public:
  /// `anchor` is the code that the finding is about.
  Draft(const Program &program, const Node &anchor);

  const Program &program;
  const Node &anchor;
  const Scope &scope;

  const Value &valueOf(const Node &node) const { return program.valueOf(node); }
  const source::Code &codeOf(const Node &node) const { return routine.codeOf(&node); }
  const source::Certain &certain(const Node &node) const { return codeOf(node).value; }
  /// A tensor with no axes that holds the one element of this one.
  std::string withoutAxes(const Node &tensor) const;
  /// `wanted`, with a number if the file already has that name.
  std::string freshName(const std::string &wanted) const;
  /// Whether this variable has a value whenever the anchor runs.
  bool isBoundAtAnchor(StringRef name) const;

  // Imports.cpp.
  /// How the file can spell this member of a module. If it cannot, the module is imported.
  std::string spell(StringRef module, StringRef member);
  /// The name of a builtin. Refuses if the file gives that name another meaning.
  std::string builtin(StringRef name);
  void addImport(const std::string &statement);

  /// Comments in the range that the new text lacks are kept above the statement.
  void replace(const Node &first, const Node &last, const std::string &replacement);
  void replace(const Node &node, const std::string &replacement) {
    replace(node, node, replacement);
  }
  void insert(unsigned offset, const std::string &text);
  void insertLineBefore(const Node &statement, const std::string &line);
  void insertLineAfter(const Node &statement, const std::string &line);
  void remove(const Node &statement);
  /// Replaces the argument at this position or with this keyword, or else adds it.
  void setArgument(const Node &call, int position, StringRef keyword, const std::string &value);

  /// Refuses unless evaluating it again, or when the original would not, changes nothing.
  void requirePure(const Node &node);
  /// With no claim, the fix is unsafe.
  Fix finish(const std::string &title, std::optional<Claim> claim = std::nullopt);

private:
  /// A line end, and the indentation of a statement that has a line to itself.
  std::string newLineAt(const Node &statement);

  const Document &document;
  std::vector<Edit> edits;
};

/// In brackets if `.method()` could not follow it.
std::string operand(const Node &node);
/// The text of `root` with some nodes inside it replaced. They are in the order of the text.
std::string textWith(const Node &root, Replacements replaced);
/// The uses of a variable, in its scope and in those within it.
llvm::SmallVector<const Node *> usesOf(const Program &program, const Scope &scope, StringRef name);
/// Whether the node runs exactly once whenever its statement does.
bool runsWithItsStatement(const Node &node);

} // namespace tidy::python
