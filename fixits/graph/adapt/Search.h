// Gives each unwanted node the cheapest equal form in which no node is unwanted.

#pragma once

#include "fixits/graph/Refusal.h"
#include "fixits/graph/forms/Form.h"
#include "onnx_import/ModelFile.h"

namespace tidy {

/// What speaks against a node.
struct Judgement {
  /// Why it is unwanted, as in "hexagon:qnn lacks it". Empty if it may stay.
  std::string reason;
  /// The operator is unwanted in every form.
  bool isAboutOperator = false;
  /// It may stay, but a form that is known to run is better.
  bool isDoubtful = false;
  /// The model does not load or compile with it, which is worse than a node on the CPU.
  bool isFatal = false;
};

/// What a rewrite adds. A size that is free counts as 1, and a saving is negative.
struct FormCost {
  double nodes = 0;
  double operations = 0;
  /// Of all the results that are written, which need not be held at once.
  double bytes = 0;

  FormCost &operator+=(const FormCost &other);
  FormCost operator-() const { return {-nodes, -operations, -bytes}; }
};

/// The nodes of one operator that got one form for one reason.
struct AppliedForm {
  std::string op;
  std::string form;
  std::string title;
  std::string reason;
  std::vector<std::string> nodes;
  FormCost cost;
  bool isUnsafe = false;
};

struct SearchRequest {
  llvm::function_ref<Judgement(ir::NodeOp)> judge;
  ComputedTypes computedTypes;
  bool allowsUnsafe = false;
};

struct SearchResult {
  std::vector<AppliedForm> applied;
  /// The nodes that some form is meant for and none helped, each with the reason.
  std::vector<Refusal> left;
};

/// Afterwards the analysis is out of date. It always ends: forms nest to a fixed depth, and the
/// nodes that are tried have a limit.
SearchResult searchForms(ModelFile &file, ShapeAnalysis &analysis, int64_t opset,
                         const SearchRequest &request);

/// Adds to an entry that says the same, if there is one.
void record(std::vector<AppliedForm> &applied, const AppliedForm &more);

FormCost costOf(const ShapeAnalysis &analysis, ir::NodeOp node);

} // namespace tidy
