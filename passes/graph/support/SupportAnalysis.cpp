#include "passes/graph/support/SupportAnalysis.h"

#include "passes/graph/Inliner.h"
#include "passes/graph/aten/Operators.h"
#include "passes/graph/operators/Registry.h"
#include "passes/graph/support/AtenSupport.h"

#include <map>

namespace tidy {
namespace {

bool holdsData(const Fact &fact) {
  return fact.dependence.followsData() || fact.dependence.causes.find(Cause::NoRule);
}

/// Runtimes fold less than the analysis knows: of what reads a variable, only `Shape`.
bool isConstantNode(const ShapeAnalysis &analysis, ir::NodeOp node) {
  auto isConstant = [&](mlir::Value value) {
    const Fact *fact = analysis.factOf(value);
    return !fact || fact->dependence.isConstant();
  };
  return llvm::all_of(node.getOutputs(), isConstant) &&
         (node.is("Shape") || llvm::all_of(node.getInputs(), isConstant));
}

/// Whether the cause has a finding of its own on this stack, with at least this effect.
bool isReported(const Cause *cause, const ShapeAnalysis &analysis, const Stack &stack,
                Effect least) {
  auto isWarned = [&](Situation situation) { return stack.on(situation).effect >= least; };
  if (cause->kind == Cause::Data)
    return isWarned(Situation::DataDependentShape);
  if (cause->kind == Cause::InputSize)
    return llvm::any_of(analysis.dimensions, [&](const InputDimension &dimension) {
      return dimension.cause == cause &&
             isWarned(dimension.isBatch() ? Situation::DynamicBatch : Situation::DynamicShape);
    });
  return (cause->kind != Cause::InputForm && cause->kind != Cause::Iteration) ||
         isWarned(Situation::DynamicShape);
}

/// Whether a limit is in doubt, or an operand is not constant, only for a size that is reported.
bool isSymptom(const Violation &violation, const NodeSubject &subject,
               const ShapeAnalysis &analysis, const Stack &stack) {
  auto isCovered = [&](const Cause *cause) {
    return isReported(cause, analysis, stack, std::max(stack.effectOf(violation), Effect::Unknown));
  };
  if (!violation.isCertain)
    return llvm::any_of(subject.operandsNamed("operands"), [&](mlir::Value value) {
      return llvm::any_of(analysis.symbols.shapeCausesOf(*analysis.factOf(value)), isCovered);
    });
  return violation.test && violation.test->kind == Test::Constant &&
         llvm::all_of(subject.operandsNamed(violation.test->name), [&](mlir::Value value) {
           const Dependence &dependence = analysis.factOf(value)->dependence;
           return !dependence.followsData() && llvm::all_of(dependence.causes, isCovered);
         });
}

std::optional<Objection> objectionOfLists(NodeSubject &subject, const Stack &stack,
                                          const ShapeAnalysis &analysis) {
  if (analysis.isAten) {
    const Effect effect = onAtenOperator(stack, subject.node).effect;
    if (effect == Effect::Accepts)
      return std::nullopt;
    return Objection{effect,
                     {},
                     {effect > Effect::Unknown ? Support::Missing : Support::Unknown,
                      nullptr,
                      {atenFunctionOf(subject.node)}}};
  }
  // With no list to consult, only an operator that nothing defines is in doubt. Where its shapes
  // are unknown too, that finding says so.
  if (stack.vocabulary == Vocabulary::Any && !stack.listOf(subject.type)) {
    if (Registry::get().find(subject.type) ||
        llvm::any_of(subject.node.getOutputs(), [&](mlir::Value result) {
          return llvm::any_of(
              analysis.symbols.shapeCausesOf(*analysis.factOf(result)), [&](const Cause *cause) {
                return cause->kind == Cause::NoRule && cause->node == subject.node.getOperation();
              });
        }))
      return std::nullopt;
    return Objection{stack.on(Situation::MissingOp).effect, {}, {Support::Unknown}};
  }
  OperatorVerdict verdict = subject.verdictOn(stack);
  // That nothing is published is one finding for the whole model.
  if (verdict.support == Support::Supported || (!stack.hasLists() && !verdict.list))
    return std::nullopt;
  return Objection{verdict.support == Support::Missing ? stack.on(Situation::MissingOp).effect
                                                       : Effect::Unknown,
                   {},
                   std::move(verdict)};
}

} // namespace

bool readsData(const ShapeAnalysis &analysis, ir::NodeOp node) {
  return llvm::any_of(node.getOutputs(),
                      [&](mlir::Value result) { return holdsData(*analysis.factOf(result)); });
}

Behaviour onSizeFromData(const Stack &stack, mlir::Operation *node) {
  const Behaviour &usual = stack.on(Situation::DataDependentShape);
  if (!stack.trustsDeclaredShapes || !llvm::all_of(node->getResults(), hasDeclaredSizes))
    return usual;
  return {Effect::ChangesMeaning,
          "the shape that the file declares is compiled in, whatever the values ask for",
          usual.source};
}

void forEachDeviceTensor(const ShapeAnalysis &analysis, ir::NodeOp node,
                         llvm::function_ref<void(mlir::Value, DType)> visit) {
  auto isData = [&](mlir::Value value) {
    const Dependence &dependence = analysis.factOf(value)->dependence;
    return dependence.onData || dependence.causes.find(Cause::NoRule);
  };
  // Arithmetic on sizes and constants is folded before it reaches the device.
  if (llvm::none_of(node.getOutputs(), isData))
    return;
  for (mlir::Value value : llvm::concat<mlir::Value>(mlir::ValueRange(node.getInputs()),
                                                     mlir::ValueRange(node.getOutputs())))
    // Constant int64 operands are axes and shapes.
    if (const Fact *fact = analysis.factOf(value); fact && !ir::nameOf(value).empty() &&
                                                   !isa<ir::NumberType>(value.getType()) &&
                                                   (fact->dtype != DType::Int64 || isData(value)))
      visit(value, fact->dtype);
}

llvm::SmallVector<Objection, 1> objectionsTo(NodeSubject &subject, const Stack &stack,
                                             const ShapeAnalysis &analysis) {
  if (analysis.isAten && (knowsOnlyOnnx(stack) || isBookkeeping(subject.node)))
    return {};
  // In the program that the model stands for, arithmetic on sizes is plain Python.
  if (!stack.standsFor.empty() && !readsData(analysis, subject.node))
    return {};
  // Weights stay quantised, so the limits that name DequantizeLinear hold for them too.
  const bool isFolded =
      stack.foldsConstants && !hasEffect(subject.node) && isConstantNode(analysis, subject.node);
  if (isFolded && !subject.node.is("DequantizeLinear"))
    return {};
  llvm::SmallVector<Objection, 1> objections;
  if (std::optional<Objection> listed =
          isFolded ? std::nullopt : objectionOfLists(subject, stack, analysis))
    objections.push_back(std::move(*listed));
  // Limits say nothing of a version that is newer than they are; the opset has its own finding.
  if (stack.opsets && subject.schema && subject.schema->domain.empty() &&
      subject.schema->sinceVersion > stack.opsets->newest)
    return objections;
  const bool isMissing =
      !objections.empty() && objections.front().verdict.support == Support::Missing;
  if (isMissing && objections.front().effect == Effect::Refuses)
    return objections;

  for (const Constraint *constraint : stack.constraintsOn(subject.type)) {
    // What a missing operator falls back to may refuse it too.
    if ((isMissing && constraint->effect != Effect::Refuses) ||
        (isFolded && constraint->ops.empty()))
      continue;
    if (const std::optional<Violation> violation =
            findViolation(*constraint, subject.version(), subject);
        violation && !isSymptom(*violation, subject, analysis, stack))
      objections.push_back({stack.effectOf(*violation), violation});
  }

  // What becomes of a node on the device is beside the point once it is known not to run there.
  for (Effect decisive : {Effect::Refuses, Effect::FallsBack})
    if (llvm::any_of(objections, [&](const Objection &each) { return each.effect == decisive; }))
      llvm::erase_if(objections, [&](const Objection &each) { return each.effect < decisive; });
  return objections;
}

SupportAnalysis::SupportAnalysis(const ShapeAnalysis &analysis, llvm::ArrayRef<Target> targets) {
  bool readsOperands = false;
  for (const Target &target : targets) {
    faults[target.stack.get()];
    readsOperands |=
        target.stack->vocabulary != Vocabulary::Any || target.stack->constraintCount() > 0;
  }

  using Reason = std::tuple<const Stack *, std::string, const void *, bool>;
  std::map<Reason, size_t> faultOf;
  // Most nodes are like one that has been judged already, and join the same faults.
  llvm::StringMap<llvm::SmallVector<std::pair<std::vector<Fault> *, size_t>, 1>> judged;
  llvm::SmallVector<uint64_t, 128> key;
  for (size_t position = 0; position < analysis.nodes.size(); ++position) {
    ir::NodeOp node = analysis.nodes[position];
    if (node->hasAttr(invalidCallMark))
      continue;
    key = {readsData(analysis, node)};
    if (readsOperands || !node.getCanonicalDomain().empty())
      NodeSubject::appendKey(analysis, node, key);
    else
      key.push_back(reinterpret_cast<uintptr_t>(node.getOpTypeAttr().getAsOpaquePointer()));
    auto [entry, isNew] =
        judged.try_emplace({reinterpret_cast<const char *>(key.data()), key.size_in_bytes()});

    bool isInAPattern = false;
    if (isNew) {
      NodeSubject subject(analysis, node);
      for (auto &[stack, found] : faults)
        for (Objection &objection : objectionsTo(subject, *stack, analysis)) {
          const std::optional<Violation> &broken = objection.violation;
          // A limit on every operator has one cause, such as a tensor of too high a rank, and
          // advice need not be repeated.
          const Reason reason =
              !broken
                  ? Reason(stack, subject.type + listed(objection.verdict.via),
                           objection.verdict.list, false)
                  : Reason(stack,
                           broken->constraint->ops.empty() || objection.effect <= Effect::Advises
                               ? ""
                               : subject.type,
                           broken->test ? static_cast<const void *>(broken->test)
                                        : broken->constraint,
                           broken->isCertain);
          const auto [place, isFirst] = faultOf.try_emplace(reason, found.size());
          if (isFirst)
            found.push_back({std::move(objection), {}, position});
          entry->second.emplace_back(&found, place->second);
        }
      isInAPattern = subject.hasLookedFurther;
    }
    for (auto [found, index] : entry->second)
      if (std::vector<ir::NodeOp> &nodes = (*found)[index].nodes;
          nodes.empty() || nodes.back() != node)
        nodes.push_back(node);
    if (isInAPattern)
      judged.erase(entry);
  }
}

} // namespace tidy
