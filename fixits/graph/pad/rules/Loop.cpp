// A Loop runs for as many trips as it ever might. Once the original would have stopped, its state
// is frozen.

#include "fixits/graph/pad/LoopState.h"
#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

/// A sequence that starts empty, gains one piece on each trip and is then joined: a Python list
/// with `append` and `cat`, or `repeat_interleave`.
struct Collection {
  size_t output;
  mlir::Value piece;
  size_t axis;
  bool stacks;
  Shape sizes;
  /// Set if the pieces differ in size. Each trip then writes into a buffer of this layout, where
  /// otherwise the pieces are scan outputs.
  Axes buffer;
};

class LoopRewrite {
public:
  explicit LoopRewrite(PadStep &step)
      : step(step), builder(step.builder), body(step.source.findSubgraph("body")),
        carriedCount(std::max<size_t>(step.inputCount(), 2) - 2) {}

  void run() {
    if (!builder.analysis().steering.contains(step.source))
      return skip();
    trips = builder.analysis().steering.lookup(step.source).trips;
    const Axis steps(trips, roomForTrips());
    if (steps.capacity().isConstant())
      assumeAtMost(step.factOf(body.getArguments()[0]).uniform().integer(),
                   steps.capacity().offset - 1);
    Integers tensors;
    for (size_t index = 0; index < carriedCount; ++index) {
      if (step.in(2 + index).kind == Fact::Sequence)
        collections.push_back(collectionAt(index));
      else
        tensors.push_back(static_cast<int64_t>(index));
    }
    const LoopState state(step, body, 2, 1, tensors, steps.capacity());

    Wires initial = state.initial;
    for (const Collection &collection : collections)
      if (!collection.buffer.empty())
        initial.append({builder.scalar(step.factOf(collection.piece).dtype, 0)
                            .expand(capacitiesOf(collection.buffer)),
                        builder.size(0)});
    // Where only running the loop tells how often it runs, it also carries a flag and a count.
    findsOut = !step.knows(trips);
    if (findsOut) {
      limit = step.has(0) ? step.exact(0).reshape({}) : Wire();
      const Wire starts = step.has(1) ? step.exact(1).reshape({}) : builder.scalar(DType::Bool, 1);
      initial.append({limit ? starts & (limit > 0) : starts, builder.size(0)});
    }
    Wire isExceeded;
    const Wires results =
        builder.emitLoop(steps.capacity(), initial, [&](Wire trip, llvm::ArrayRef<Wire> before) {
          Wires next;
          isExceeded = step.bounds().inside([&] { next = runTrip(state, steps, trip, before); });
          if (isExceeded)
            next.push_back(isExceeded);
          return next;
        });
    if (isExceeded)
      step.bounds().addFromSubgraph(results.back());
    // A loop that its bound cut short counts one trip more, which shows that the bound was too
    // small.
    if (findsOut)
      step.define(trips,
                  results[initial.size() - 1] + results[initial.size() - 2].cast(DType::Int64));
    state.leave(results);
    leave(llvm::ArrayRef(results).drop_front(state.initial.size()),
          llvm::ArrayRef(results).drop_front(initial.size()));
  }

private:
  void skip() {
    for (size_t output = 0; output < step.source.getNumResults(); ++output) {
      if (output < carriedCount)
        step.give(step.operand(2 + output), output);
      else if (step.isUsed(output))
        step.give(
            Padded::exact(
                builder.scalar(step.result(output).dtype, 0).expand(step.resultShape(output))),
            output);
    }
  }

  Expr roomForTrips() const {
    if (!step.capacities.find(trips))
      step.fail("has a number of iterations with no bound of its own; give one with `--bound {}`",
                shellWord(step.source.getLabel().str() + "=MAX"));
    return step.capacities.of(trips);
  }

  Collection collectionAt(size_t index) {
    const mlir::Value argument = body.getArguments()[2 + index];
    const mlir::Value result = step.source.getResult(index);
    auto insert = body.getYielded()[1 + index].getDefiningOp<ir::NodeOp>();
    auto join = result.hasOneUse() ? dyn_cast<ir::NodeOp>(*result.user_begin()) : nullptr;
    if (step.in(2 + index).length != 0 || !argument.hasOneUse() || !insert ||
        !insert.is("SequenceInsert") || insert.getNumOperands() != 2 ||
        insert.getOperand(0) != argument || !join || !join.is("ConcatFromSequence"))
      step.fail("carries a sequence that it does more with than append to it and join it");
    const NodeView view(builder.extension, join);
    Collection collection{index, insert.getOperand(1),
                          view.axisIn(view.intAttr("axis"), view.resultShape().size()),
                          view.intAttr("new_axis", 0) != 0, view.resultShape()};
    const std::optional<Shape> &piece = step.factOf(collection.piece).shape;
    if (!piece || collection.stacks || step.knows((*piece)[collection.axis]))
      return collection;
    if (const Expr total = collection.sizes[collection.axis]; !step.capacities.find(total))
      if (const Expr most = step.capacities.of((*piece)[collection.axis]) * roomForTrips();
          most.isConstant())
        assumeAtMost(total, most.offset);
    for (Expr size : collection.sizes)
      collection.buffer.push_back(step.axisOf(size));
    return collection;
  }

  Wires runTrip(const LoopState &state, const Axis &steps, Wire trip, llvm::ArrayRef<Wire> before) {
    const Wire isReal = findsOut ? before.end()[-2] : steps.isFull() ? Wire() : trip < trips;
    std::vector<Padded> arguments(2 + carriedCount);
    arguments[0] = Padded::exact(trip.reshape(*step.factOf(body.getArguments()[0]).shape));
    arguments[1] = Padded::exact(builder.scalar(DType::Bool, 1));
    for (auto [index, tensor] : llvm::zip(state.carried, state.enter(before)))
      arguments[2 + index] = tensor;
    step.lowerGraph(body, arguments, step.guard & isReal);
    auto yielded = [&](size_t index) { return step.lookUp(body.getYielded()[index]); };

    std::vector<Padded> results;
    for (int64_t index : state.carried)
      results.push_back(yielded(1 + index));
    Wires next = state.advance(before, results, isReal);
    for (const Collection &collection : collections)
      if (!collection.buffer.empty())
        next.append(append(collection, before[next.size()], before[next.size() + 1], isReal));
    if (findsOut) {
      const Wire goesOn = isReal & yielded(0).wire.reshape({});
      next.append({limit ? goesOn & (trip + 1 < limit) : goesOn,
                   before.back() + isReal.cast(DType::Int64)});
    }

    auto scan = [&](const Padded &element) {
      if (!llvm::all_of(element.sizes(),
                        [&](Expr size) { return step.symbols().isExpressible(size); }))
        step.fail("stacks results whose size may differ from one trip to the next");
      const Padded packed = element.packed(element.allAxes());
      next.push_back(packed.wire);
      scanned.push_back({steps});
      scanned.back().append(packed.axes);
    };
    for (size_t index = 1 + carriedCount; index < body.getYielded().size(); ++index)
      scan(yielded(index));
    for (const Collection &collection : collections)
      if (collection.buffer.empty())
        scan(step.lookUp(collection.piece));
    return next;
  }

  /// What is written past the piece is padding, until the next trip overwrites it.
  Wires append(const Collection &collection, Wire buffer, Wire count, Wire isReal) const {
    const size_t axis = collection.axis;
    Padded piece = step.lookUp(collection.piece);
    for (auto [other, layout] : llvm::enumerate(collection.buffer))
      piece = other == axis ? piece.packed(axis) : piece.relaid(other, layout);
    const Wire places = builder.iota(buffer.dim(axis)) - count;
    const Wire length = builder.sizeValues.trueValueOf(piece.axes[axis].size());
    return {where((places > -1).along(axis, buffer.rank()),
                  piece.moved(axis, places, collection.buffer[axis]).wire, buffer),
            count + (isReal ? where(isReal, length, 0) : length)};
  }

  void leave(llvm::ArrayRef<Wire> buffers, llvm::ArrayRef<Wire> stacks) {
    size_t next = 0;
    for (; carriedCount + next < step.source.getNumResults(); ++next)
      step.give({stacks[next], scanned[next]}, carriedCount + next);
    for (const Collection &collection : collections) {
      if (collection.buffer.empty()) {
        const Padded stacked =
            Padded{stacks[next], scanned[next]}.withAxisMoved(0, collection.axis);
        ++next;
        Shape sizes = stacked.sizes();
        if (!collection.stacks) {
          sizes[collection.axis + 1] = sizes[collection.axis + 1] * trips;
          sizes.erase(sizes.begin() + collection.axis);
        }
        step.giveJoined(reshaped(step, stacked, sizes), collection.output);
        continue;
      }
      step.define(collection.sizes[collection.axis], buffers[1]);
      step.giveJoined({buffers[0], collection.buffer}, collection.output);
      buffers = buffers.drop_front(2);
    }
  }

  PadStep &step;
  Builder &builder;
  ir::GraphOp body;
  size_t carriedCount;
  Expr trips;
  bool findsOut = false;
  Wire limit;
  std::vector<Collection> collections;
  std::vector<Axes> scanned;
};

} // namespace

void addLoopRules(PadRules &rules) {
  rules.add("Loop", {[](PadStep &step) { LoopRewrite(step).run(); }, PadRule::UnlessLeftAlone});
}

} // namespace tidy
