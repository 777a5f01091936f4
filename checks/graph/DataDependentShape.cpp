#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "passes/graph/Provenance.h"
#include "passes/graph/aten/Operators.h"
#include "passes/graph/support/SupportAnalysis.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy {
namespace {

struct SizeAdvice {
  /// Empty where the size is simply read from an operand.
  llvm::StringRef size;
  llvm::StringRef remedy;
};

SizeAdvice adviceFor(llvm::StringRef op) {
  return llvm::StringSwitch<SizeAdvice>(op)
      .Cases("NonZero", "Compress", "argwhere", "index", "masked_select", "nonzero",
             "nonzero_numpy", "where",
             {"how many elements pass a test",
              "keep the full size and mask instead: `torch.where` or `masked_fill` in place of "
              "`x[mask]`, and a sum over the mask where you need the count"})
      .Cases("Unique", "_unique2", "unique_consecutive", "unique_dim",
             {"how many values are distinct",
              "sort and mark each element that differs from the one before, or count into a "
              "table of fixed size with `scatter_add`"})
      .Cases("NonMaxSuppression", "nms",
             {"how many boxes survive", "end the accelerator's graph at the boxes and scores, and "
                                        "suppress on the host; or use the "
                                        "target's own suppression, which pads to a fixed count"})
      .Cases("ImageDecoder", "DecodeImage", "EncodeImage",
             {"the bytes of the image",
              "decode and encode on the host, and pass a tensor of fixed size"})
      .Cases("StringSplit", "StringNormalizer", "Tokenizer",
             {"the text", "process text on the host, and pass padded token ids"})
      .Case("repeat_interleave", {"the sum of the repeats", "pass `output_size`"})
      .Case("Range",
            {"", "count up to a fixed maximum, and mask the positions past the real limit"})
      .Case("Slice",
            {"", "take a slice of fixed length and mask what is past the real end; for a moving "
                 "window, gather at `start + arange(width)`"})
      .Case("TopK", {"", "take a fixed number of elements, and mask those past the real count"})
      .Cases("Resize", "Upsample",
             {"", "resize to a fixed size in the graph, and to the final size on the host"})
      .Default(
          {"", "make the size a constant or derive it from input shapes; where it must vary, use a "
               "fixed maximum and a mask"});
}

void report(const ShapeAnalysis &analysis, llvm::ArrayRef<ir::NodeOp> nodes,
            llvm::ArrayRef<const Cause *> causes, Reporter &reporter) {
  ir::NodeOp node = nodes.front();
  std::vector<mlir::Value> operands;
  std::vector<std::string> names;
  for (int operand : causes.front()->operands) {
    operands.push_back(node.getOperand(operand));
    names.push_back(operandName(node, operand));
  }
  const SizeAdvice advice = adviceFor(node.getOpType());
  std::string size = advice.size.str();
  if (size.empty())
    size = names.empty() ? "tensor values" : "the values of its " + listed(names);
  Finding finding =
      findingAt("data-dependent-shape", nodes,
                fmt::format("the size of {}'s result depends on {}", node.getOpType(), size));
  if (readsItem(node))
    finding.message = fmt::format("a size is made from the number that {} reads out of a tensor",
                                  node.getOpType());
  std::optional<std::string> pinning;
  if (!reporter.isFlooded())
    pinning = explainDataSource(analysis, operands, finding);
  explainCause(analysis, node, finding);
  explainEffect(analysis, causes, finding);
  finding.help = pinning.value_or(advice.remedy.str());
  if (reporter.isFlooded())
    finding.notes.emplace_back(untracedNote);
  else if (!pinning &&
           llvm::any_of(analysis.dimensions, [](const InputDimension &d) { return d.cause; }))
    finding.notes.emplace_back("fixing the input sizes does not cure this");
  reporter.report(finding,
                  [&](const Target &target) { return onSizeFromData(*target.stack, node); });
}

/// `x[mask] = y` lists the chosen elements, although no result has their number as a size.
void reportMaskedWrites(const ShapeAnalysis &analysis, Reporter &reporter) {
  auto isMask = [&](mlir::Value index) { return analysis.factOf(index)->dtype == DType::Bool; };
  auto writesThroughMask = [&](ir::NodeOp node) {
    return node.getNumOperands() > 2 && atenFunctionOf(node) == "index_put" &&
           llvm::any_of(node.getInputs().drop_front().drop_back(), isMask) &&
           // Values that were selected too have the finding.
           !analysis.symbols.shapeCausesOf(*analysis.factOf(node.getInputs().back()))
                .find(Cause::Data);
  };
  auto writesOneNumber = [&](ir::NodeOp node) {
    return node.getNumOperands() == 3 && analysis.factOf(node.getOperand(2))->count() == 1;
  };
  for (const std::vector<ir::NodeOp> &nodes :
       groupRepeats(llvm::filter_to_vector(analysis.nodes, writesThroughMask))) {
    ir::NodeOp node = nodes.front();
    Finding finding =
        findingAt("data-dependent-shape", nodes,
                  fmt::format("{} lists the elements that a mask selects, and their number varies",
                              node.getOpType()));
    if (!reporter.isFlooded())
      explainDataSource(analysis, {*llvm::find_if(node.getInputs().drop_front(), isMask)}, finding);
    finding.affected = countResults(nodes);
    finding.help = "use `masked_fill` or `torch.where`, which build no list";
    reporter.report(finding, [&](const Target &target) {
      const Stack &stack = *target.stack;
      return stack.onMaskedFill && llvm::all_of(nodes, writesOneNumber)
                 ? *stack.onMaskedFill
                 : stack.on(Situation::DataDependentShape);
    });
  }
}

} // namespace

void checkDataDependentShape(const ShapeAnalysis &analysis, Reporter &reporter) {
  std::vector<const Cause *> causes = analysis.causes(Cause::Data);
  // The sizes that follow from a branch or a loop are part of the finding about it.
  llvm::erase_if(causes, [&](const Cause *cause) {
    const auto *steered = analysis.steering.find(cause->node);
    return steered != analysis.steering.end() && steered->second.role != Steering::Decoding &&
           steered->second.dependence.followsData();
  });

  // One line can select and then make a size of the same count, as `x[mask] = 0` does.
  struct Group {
    std::vector<ir::NodeOp> nodes;
    std::vector<const Cause *> causes;
  };
  std::vector<Group> groups;
  llvm::StringMap<size_t> selectionAtLine;
  forEachRepeatedCause(causes, [&](llvm::ArrayRef<ir::NodeOp> nodes, auto repeats) {
    ir::NodeOp node = nodes.front();
    const NodeOrigin origin = originOf(node);
    size_t index = groups.size();
    if (origin.source && !adviceFor(node.getOpType()).size.empty())
      selectionAtLine.try_emplace(origin.repeatKey, index);
    else if (origin.source && selectionAtLine.contains(origin.repeatKey))
      index = selectionAtLine[origin.repeatKey];
    groups.resize(std::max(groups.size(), index + 1));
    llvm::append_range(groups[index].nodes, nodes);
    llvm::append_range(groups[index].causes, repeats);
  });
  for (const Group &group : groups)
    report(analysis, group.nodes, group.causes, reporter);
  if (analysis.isAten)
    reportMaskedWrites(analysis, reporter);
}

} // namespace tidy
