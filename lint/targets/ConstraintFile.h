// Reads the parts of a target file that name things of ONNX's.
#pragma once

#include "lint/targets/Target.h"
#include "lint/targets/TomlFile.h"

namespace tidy::toml_file {

class ConstraintReader {
public:
  /// `isListed` says whether the stack's lists name an operator, which ONNX then need not define.
  ConstraintReader(const Sources &sources, const Lexicon *lexicon,
                   std::function<bool(llvm::StringRef)> isListed);

  Constraint read(const toml::node &node) const;
  std::vector<std::string> operators(const toml::node &node) const;
  std::vector<std::string> dtypes(const toml::node &node) const;
  /// A list may name an operator that ONNX lacks, but not a misspelling of one that it has.
  std::vector<std::string> listedNames(const toml::node &node) const;

private:
  void readOperandTests(const Fields &fact, Constraint &constraint) const;
  void readAttributeTests(const Fields &fact, Constraint &constraint) const;
  void add(Test test, const toml::node &place, Constraint &constraint) const;
  void checkExpression(llvm::StringRef text, const toml::node &place,
                       const Constraint &constraint) const;
  void checkName(const limits::Term &term, const toml::node &place, llvm::StringRef op) const;
  void checkPath(const limits::Term &term, const toml::node &place, llvm::StringRef op) const;
  /// Whether the query can give this value, with which an expression compares it.
  void checkAnswer(limits::Query query, const limits::Value &value, const toml::node &place) const;

  const Sources &sources;
  const Lexicon *lexicon;
  std::function<bool(llvm::StringRef)> isListed;
  std::vector<std::string> knownOperators;
  std::vector<std::string> knownDTypes;
};

} // namespace tidy::toml_file
