#include "passes/cxx/Dataflow.h"

#include "passes/cxx/Evaluator.h"

#include "llvm/Support/ProgramStack.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::cxx {
namespace {

constexpr unsigned maxRounds = 64;
constexpr size_t maxFramesPerFunction = 1024;
/// For a call that has nothing to do with tensors, as those within a JSON library.
constexpr size_t maxPlainFrames = 48;
constexpr unsigned stackBytes = 128 << 20;

} // namespace

bool isEntryPoint(const FunctionDecl *function) {
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  if (!method || method->getParent()->isLambda())
    return false;
  const CXXRecordDecl *owner = method->getParent();
  if (isForward(method) ||
      (identifierOf(method) == "backward" && derivesFrom(owner, "torch::autograd")))
    return true;
  // A transform takes one tensor, and a loss at least two.
  return method->getOverloadedOperator() == OO_Call && !derivesFrom(owner, "torch::data") &&
         carriesTensors(method->getReturnType()) &&
         llvm::count_if(method->parameters(), [](const ParmVarDecl *parameter) {
           return carriesTensors(parameter->getType());
         }) >= (derivesFrom(owner, "torch::nn") ? 1 : 2);
}

Dataflow::Dataflow(const Functions &functions, const Loops &loops)
    : functions(functions), loops(loops) {
  llvm::runOnNewStack(stackBytes, [&] { analyseUntilStable(); });
}

/// A field may be read in one function before its value is seen in another.
void Dataflow::analyseUntilStable() {
  for (; round < maxRounds && (round < 2 || learnt); ++round) {
    learnt = nullptr;
    frames.clear();
    roots.clear();
    reachDevice.clear();
    padded.clear();
    gaps.clear();
    analyseRoots();
  }
  if (learnt)
    noteGap({Gap::Unsettled, learnt->getLocation(), learnt});
}

void Dataflow::noteGap(const Gap &gap) {
  if (llvm::none_of(gaps, [&](const Gap &other) {
        return other.cause == gap.cause &&
               (other.subject == gap.subject || gap.cause == Gap::CallDepth);
      }))
    gaps.push_back(gap);
}

void Dataflow::analyseRoots() {
  auto add = [&](const FunctionDecl *root) {
    if (const Frame *frame =
            functions.usesTorch(root) ? enter(root, entryOf(root), root->getLocation()) : nullptr)
      roots.push_back(frame);
  };
  for (const FunctionDecl *definition : functions.definitions)
    if (isEntryPoint(definition) || !functions.isCalled(definition))
      add(definition);
  // Those that are called only by themselves, or from code that cannot be reached.
  for (const FunctionDecl *definition : functions.definitions)
    if (!frames.contains(definition))
      add(definition);
}

State Dataflow::entryOf(const FunctionDecl *root) const {
  State entry;
  for (const ParmVarDecl *parameter : root->parameters()) {
    Value &value = entry[{parameter}] = Value::unknown(parameter->getType());
    if (auto seen = remembered.find(parameter); seen != remembered.end() && isForward(root)) {
      value.place = seen->second.place;
      value.element = seen->second.element;
    }
    value.shape = value.shape.renamed(Shape(parameter));
  }
  return entry;
}

const Frame *Dataflow::enter(const FunctionDecl *definition, State entry, SourceLocation place) {
  const Function &function = functions.get(definition);
  const bool matters = functions.usesTorch(definition) ||
                       llvm::any_of(llvm::make_second_range(entry),
                                    [](const Value &value) { return value.number.hasData(); });
  auto giveUp = [&](Gap::Cause cause) -> const Frame * {
    if (matters)
      noteGap({cause, place, definition});
    return nullptr;
  };
  if (!function.cfg)
    return giveUp(Gap::NoGraph);
  if (depth >= maxCallDepth)
    return giveUp(Gap::CallDepth);
  std::list<Frame> &known = frames[definition];
  for (const Frame &frame : known) {
    if (frame.entry == entry)
      return frame.isComplete ? &frame : nullptr;
    if (!frame.isComplete && !matters)
      return nullptr;
  }
  if (known.size() >= (matters ? maxFramesPerFunction : maxPlainFrames))
    return giveUp(Gap::Contexts);

  Frame &frame = known.emplace_back(function, std::move(entry));
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  Evaluator(*this, frame).run();
  frame.isComplete = true;
  return &frame;
}

Value Dataflow::recall(const ValueDecl *variable) const {
  const QualType type = variable->getType();
  // Another file may set a device, so what this one starts it with proves nothing.
  if (isDevice(type) || isTorchType(type, "TensorOptions"))
    return Value::unknown(type);
  if (auto found = remembered.find(variable); found != remembered.end())
    return found->second;
  return round == 0 ? Value() : Value::unknown(type);
}

void Dataflow::remember(const ValueDecl *variable, Value value) {
  value.shape = value.shape.renamed(Shape::unknown());
  auto [entry, isNew] = remembered.try_emplace(variable);
  // Two that took turns would never settle.
  if (entry->second.callable)
    value.callable = entry->second.callable;
  value.join(entry->second);
  if (isNew || value != entry->second)
    learnt = variable;
  entry->second = std::move(value);
}

} // namespace tidy::cxx
