// A form is tried in place, so that a limit on a node's neighbours sees the real ones, and is then
// taken back. The cheapest is written again.

#include "fixits/graph/adapt/Search.h"

#include "fixits/graph/adapt/Replacer.h"
#include "passes/graph/Cost.h"
#include "passes/graph/operators/Registry.h"
#include "passes/graph/support/NodeSubject.h"

#include "llvm/ADT/ScopeExit.h"

namespace tidy {
namespace {

/// A form's nodes may need forms of their own, as a Loop holds an LSTM, which holds a Neg.
constexpr size_t maxNesting = 5;
constexpr size_t maxAddedNodes = 5 * maxNodesOfForm;
/// With those that are taken back.
constexpr size_t maxTriedNodes = 10 * maxAddedNodes;
constexpr size_t maxReadersAsked = 4;

/// In operations. An accelerator computes far faster than it moves a byte or starts a node.
constexpr double priceOfByte = 8;
constexpr double priceOfNode = 1e4;
constexpr double priceOfDoubt = 1e12;
constexpr double priceOfRisk = 1e18;

double bytesOf(const ShapeAnalysis &analysis, mlir::Value value) {
  const Fact *fact = analysis.factOf(value);
  if (!fact || !fact->shape)
    return 0;
  double bits = bitsPerElement(fact->dtype);
  for (Expr size : *fact->shape)
    bits *= size.constant().value_or(1);
  return bits / 8;
}

double largestTensorAt(const ShapeAnalysis &analysis, ir::NodeOp node) {
  double largest = 0;
  node->walk([&](mlir::Operation *op) {
    for (mlir::Value value : llvm::concat<mlir::Value>(mlir::ValueRange(op->getOperands()),
                                                       mlir::ValueRange(op->getResults())))
      largest = std::max(largest, bytesOf(analysis, value));
  });
  return largest;
}

struct Choice {
  const Form *form = nullptr;
  int variant = 0;
};

/// A form that was written, with all the forms that its nodes needed.
struct Outcome {
  const Form *form;
  FormCost cost;
  size_t doubts = 0;
  /// With those inside it. Of two that cost the same, the more direct is the one to name.
  size_t forms = 1;

  double price() const {
    return (form->isUnsafe ? priceOfRisk : 0) + cost.operations + priceOfByte * cost.bytes +
           priceOfNode * cost.nodes + priceOfDoubt * doubts + forms;
  }
};

class Search {
public:
  Search(ModelFile &file, ShapeAnalysis &analysis, int64_t opset, const SearchRequest &request)
      : replacer(file, analysis, opset), builder(replacer.builder), analysis(analysis),
        request(request) {}

  SearchResult run() {
    // A subgraph goes first: once it is unrolled, more is known of its nodes.
    std::vector<ir::NodeOp> nodes;
    analysis.graph.walk<mlir::WalkOrder::PreOrder>([&](ir::NodeOp node) {
      if (node->getNumRegions() > 0 && node.getNumResults() > 0 &&
          analysis.factOf(node.getResult(0)))
        nodes.push_back(node);
    });
    llvm::copy_if(analysis.nodes, std::back_inserter(nodes),
                  [](ir::NodeOp node) { return node->getNumRegions() == 0; });

    SearchResult result;
    std::vector<std::pair<ir::NodeOp, std::string>> left;
    for (ir::NodeOp node : nodes) {
      const Judgement judgement = isDead(node) ? Judgement() : judgeWithView(node);
      if (judgement.reason.empty())
        continue;
      FormCost cost = -costOf(analysis, node);
      roomForTensor = std::max(maxBytesOfTensor, largestTensorAt(analysis, node));
      std::string obstacle;
      if (const std::optional<Outcome> outcome = rewrite(node, judgement, obstacle))
        record(result.applied, {node.getQualifiedType(),
                                std::string(outcome->form->name),
                                std::string(outcome->form->title),
                                judgement.reason,
                                {node.getLabel().str()},
                                cost += outcome->cost,
                                outcome->form->isUnsafe});
      else if (!obstacle.empty())
        left.emplace_back(node, obstacle);
    }
    for (const auto &[node, obstacle] : left)
      if (!isDead(node))
        result.left.push_back(refusalAt(node, obstacle));
    replacer.commit();
    return result;
  }

private:
  struct Mark {
    size_t made;
    size_t retired;
  };
  /// A node that a form stands in for. It reads nothing, so that it is no one's neighbour.
  struct Retired {
    ir::NodeOp node;
    llvm::SmallVector<mlir::Value, 4> operands;
    /// For each of its results, a reader and the operand's number.
    llvm::SmallVector<std::tuple<mlir::Value, mlir::Operation *, unsigned>, 2> uses;
  };
  /// A form that is being written, for a node of some operator.
  struct Step {
    const Form *form;
    mlir::StringAttr op;
    llvm::StringRef reason;
  };
  struct Memory {
    /// With no form, nothing helped at this depth.
    Choice choice;
    size_t depth = 0;
  };

  static bool isDead(ir::NodeOp node) {
    for (; node; node = node->getParentOfType<ir::NodeOp>())
      if (node->use_empty())
        return true;
    return false;
  }

  /// A Reshape that is unwanted goes once its readers look through it, so it counts against them.
  Judgement judgeWithView(ir::NodeOp node) const {
    Judgement own = request.judge(node);
    auto view = isView(node) ? node.getOperand(0).getDefiningOp<ir::NodeOp>() : nullptr;
    if (!own.reason.empty() || !view || !isView(view))
      return own;
    const Judgement before = request.judge(view);
    return before.isAboutOperator ? own : before;
  }

  Mark mark() const { return {builder.made.size(), retired.size()}; }

  void takeBack(Mark to) {
    for (; retired.size() > to.retired; retired.pop_back()) {
      const Retired &last = retired.back();
      last.node->setOperands(last.operands);
      for (auto [value, reader, index] : last.uses)
        reader->setOperand(index, value);
    }
    builder.unmake(to.made);
  }

  void retire(ir::NodeOp node, llvm::ArrayRef<Wire> results) {
    for (mlir::OpResult old : node.getOutputs()) {
      if (old.use_empty())
        continue;
      const size_t index = old.getResultNumber();
      if (index >= results.size() || !results[index])
        throw Conflict{fmt::format("gives its output {} too", index)};
      const Fact &before = *analysis.factOf(old);
      const Fact &after = results[index].fact();
      if (before.dtype != after.dtype ||
          (before.count() && after.count() && before.shape != after.shape))
        throw Conflict{"would change the type or the shape of its result"};
    }
    Retired &entry = retired.emplace_back(node, llvm::to_vector<4>(node.getInputs()));
    for (auto [old, wire, name] : llvm::zip(node.getOutputs(), results, node.getOutputNames())) {
      builder.name(wire, name);
      for (mlir::OpOperand &use : llvm::make_early_inc_range(old.getUses())) {
        entry.uses.emplace_back(old, use.getOwner(), use.getOperandNumber());
        use.set(wire.value);
      }
    }
    node->setOperands({});
  }

  /// Most nodes are like one that was met before.
  Memory &memoryOf(ir::NodeOp node, bool &isNew) {
    llvm::SmallVector<uint64_t, 128> key;
    NodeSubject::appendKey(analysis, node, key);
    const auto entry =
        memories.try_emplace({reinterpret_cast<const char *>(key.data()), key.size_in_bytes()});
    isNew = entry.second;
    return entry.first->second;
  }

  bool mayHelp(const Form &form, ir::NodeOp node, const Judgement &judgement) const {
    return !(form.keepsOperator && judgement.isAboutOperator) &&
           llvm::none_of(path, [&](const Step &step) {
             return step.form == &form && step.op == node.getOpTypeAttr();
           });
  }

  std::optional<Outcome> rewrite(ir::NodeOp node, const Judgement &judgement,
                                 std::string &obstacle) {
    if (path.size() == maxNesting)
      return std::nullopt;
    bool isNew = false;
    Memory &memory = memoryOf(node, isNew);
    // What fails at the top may work elsewhere, since a key does not hold the ranges of values.
    if (!isNew && !memory.choice.form && !path.empty() && memory.depth <= path.size())
      return std::nullopt;
    if (memory.choice.form && mayHelp(*memory.choice.form, node, judgement))
      if (std::optional<Outcome> outcome = attempt(node, judgement, memory.choice, obstacle))
        return outcome;

    Choice best;
    double lowestPrice = INFINITY;
    for (const Form *form : formsFor(node.getQualifiedType()))
      for (int variant = 0; variant < form->variants && mayHelp(*form, node, judgement);
           ++variant) {
        const Mark before = mark();
        const std::optional<Outcome> outcome = attempt(node, judgement, {form, variant}, obstacle);
        takeBack(before);
        if (outcome && outcome->price() < lowestPrice)
          std::tie(best, lowestPrice) = std::pair(Choice{form, variant}, outcome->price());
      }
    memory = {best, path.size()};
    return best.form ? attempt(node, judgement, best, obstacle) : std::nullopt;
  }

  /// If it fails, the graph is as it was.
  std::optional<Outcome> attempt(ir::NodeOp node, const Judgement &judgement, Choice choice,
                                 std::string &obstacle) {
    const Mark before = mark();
    path.push_back({choice.form, node.getOpTypeAttr(), judgement.reason});
    const auto leave = llvm::make_scope_exit([&] { path.pop_back(); });
    try {
      if (std::optional<Outcome> outcome = write(node, choice))
        return outcome;
    } catch (const Conflict &conflict) {
      // A form for all operators rarely has the most to say.
      if (!conflict.message.empty() && (obstacle.empty() || !choice.form->operators.empty()))
        obstacle = conflict.message;
    }
    takeBack(before);
    return std::nullopt;
  }

  std::optional<Outcome> write(ir::NodeOp node, Choice choice) {
    const Form &form = *choice.form;
    if (triedNodes > maxTriedNodes)
      throw Conflict{
          fmt::format("comes after the {} nodes that one search may try", maxTriedNodes)};
    const size_t first = builder.made.size();
    replacer.start(node);
    builder.forgetShared();
    Site site(builder, node, choice.variant, request.computedTypes);
    const Wires results = form.write(site);
    if (results.empty())
      return std::nullopt;
    // The report names only the outermost form, so an unsafe one may not hide inside another.
    if (form.isUnsafe && (!request.allowsUnsafe || path.size() > 1))
      throw Conflict{
          fmt::format("can be written only {}, which `--unsafe-fixes` allows", form.title)};
    const std::vector<ir::NodeOp> added(builder.made.begin() + first, builder.made.end());
    triedNodes += added.size();
    llvm::SmallVector<ir::NodeOp> contentReaders;
    for (mlir::Operation *user : node->getUsers())
      if (auto reader = dyn_cast<ir::NodeOp>(user);
          reader && contentReaders.size() < maxReadersAsked && request.judge(reader).reason.empty())
        contentReaders.push_back(reader);
    retire(node, results);
    // What a form has worked out on the way, and folded, is read by nothing.
    for (ir::NodeOp each : llvm::reverse(added))
      if (each->use_empty())
        retire(each, {});

    Outcome outcome{&form};
    // A Reshape is judged after its readers, which may look through it once they are rewritten.
    for (ir::NodeOp each : added)
      if (!each->use_empty() && !each.is("Reshape"))
        add(each, /*isProvisional=*/false, outcome);
    for (ir::NodeOp each : llvm::reverse(added))
      if (!each->use_empty() && each.is("Reshape"))
        add(each, givesAResult(each, results) && form.leavesViews, outcome);
    // A limit on a reader may name what it reads. The next round would have to mend that.
    for (ir::NodeOp reader : contentReaders)
      outcome.doubts += reader->use_empty() || request.judge(reader).reason.empty() ? 0 : 1;
    if (path.size() == 1)
      site.affordNodes(outcome.cost.nodes);
    if (builder.made.size() > maxAddedNodes)
      site.fail("comes after the {} nodes that one search may add", maxAddedNodes);
    return outcome;
  }

  static bool givesAResult(ir::NodeOp node, llvm::ArrayRef<Wire> results) {
    return llvm::none_of(node->getUsers(), llvm::IsaPred<ir::YieldOp>) &&
           llvm::any_of(results, [&](Wire result) { return result.value == node.getResult(0); });
  }

  /// Takes a form's node as it is, or in a form of its own.
  void add(ir::NodeOp node, bool isProvisional, Outcome &outcome) {
    const llvm::StringRef title = outcome.form->title;
    if (const double bytes = bytesOf(analysis, node.getResult(0)); bytes > roomForTensor)
      throw Conflict{fmt::format("would need a tensor of {:.0f} MiB if it were written {}, and one "
                                 "may have {:.0f} MiB",
                                 bytes / (1 << 20), title, roomForTensor / (1 << 20))};
    // A branch that was inside a loop is made a selection afterwards.
    const Judgement judgement = node.is("If") ? Judgement() : request.judge(node);
    if (judgement.reason.empty() || (isProvisional && !judgement.isAboutOperator)) {
      outcome.cost += costOf(analysis, node);
      outcome.doubts += judgement.isDoubtful ? 1 : 0;
      return;
    }
    // A form that ends where it began has nothing to tell the user either.
    const bool isNoBetter =
        node.getOpTypeAttr() == path.back().op && judgement.reason == path.back().reason;
    if (isNoBetter && outcome.form->keepsOperator)
      throw Conflict{};
    std::string obstacle;
    const std::optional<Outcome> inner = rewrite(node, judgement, obstacle);
    if (!inner && isNoBetter)
      throw Conflict{};
    if (!inner)
      throw Conflict{fmt::format("would need {} if it were written {}, and {}",
                                 node.getQualifiedType(), title, judgement.reason)};
    outcome.cost += inner->cost;
    outcome.doubts += inner->doubts;
    outcome.forms += inner->forms;
  }

  Replacer replacer;
  Builder &builder;
  ShapeAnalysis &analysis;
  const SearchRequest &request;
  std::vector<Retired> retired;
  /// Outermost first.
  llvm::SmallVector<Step> path;
  llvm::StringMap<Memory> memories;
  size_t triedNodes = 0;
  double roomForTensor = 0;
};

} // namespace

FormCost &FormCost::operator+=(const FormCost &other) {
  nodes += other.nodes;
  operations += other.operations;
  bytes += other.bytes;
  return *this;
}

FormCost costOf(const ShapeAnalysis &analysis, ir::NodeOp node) {
  FormCost cost;
  auto one = [](SymbolId) { return 1; };
  node->walk([&](ir::NodeOp each) {
    const Fact *result = each.getNumResults() > 0 ? analysis.factOf(each.getResult(0)) : nullptr;
    const OperatorRule *rule = Registry::get().find(each.getQualifiedType());
    const CostModel::Kind kind = rule ? rule->work.kind : CostModel::Unknown;
    cost.nodes += 1;
    if (!result || kind == CostModel::View || kind == CostModel::Control)
      return;
    // A compiler works a constant out once and stores it, but leaves weights quantised.
    if (!result->dependence.onData) {
      if (each.getNumOperands() > 0 && !each.is("DequantizeLinear"))
        cost.bytes += std::max(
            bytesOf(analysis, each.getResult(0)) - bytesOf(analysis, each.getOperand(0)), 0.0);
      return;
    }
    if (kind != CostModel::Move && kind != CostModel::Lookup)
      cost.operations += countOperations(analysis, each, one);
    for (mlir::Value value : each.getOutputs())
      cost.bytes += bytesOf(analysis, value) * countRepeats(analysis, each, one);
  });
  return cost;
}

void record(std::vector<AppliedForm> &applied, const AppliedForm &more) {
  const auto same = llvm::find_if(applied, [&](const AppliedForm &known) {
    return known.op == more.op && known.form == more.form && known.reason == more.reason;
  });
  if (same == applied.end())
    return applied.push_back(more);
  llvm::append_range(same->nodes, more.nodes);
  same->cost += more.cost;
}

SearchResult searchForms(ModelFile &file, ShapeAnalysis &analysis, int64_t opset,
                         const SearchRequest &request) {
  return Search(file, analysis, opset, request).run();
}

} // namespace tidy
