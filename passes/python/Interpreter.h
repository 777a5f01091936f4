// Runs a file on abstract values: from its top, and then from each function that nothing in it
// calls. A call of one of the file's functions is followed, with the caller's values and heat.
#pragma once

#include "passes/python/Frame.h"
#include "passes/python/Program.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/StringSaver.h"

#include <unordered_map>

namespace tidy::python {

struct Call {
  const Node *node = nullptr;
  /// The last part of the callee's name.
  StringRef name;
  /// A method's receiver is the first.
  llvm::SmallVector<Argument, 4> arguments;
  bool isMethod = false;

  /// The one with this keyword, or else at this position (none, if negative). Null if not given.
  const Argument *find(int position, StringRef keyword = "") const;
  const Value &value(int position, StringRef keyword = "") const;
  const Node &operand(int position, StringRef keyword = "") const;
  size_t positionalCount() const;
  /// With no splat among them.
  bool isAllKeywords() const;
  bool takesDeviceTensor() const;
  Call withoutFirst() const;
};

inline const Node &nameOfParameter(const Node &parameter) {
  return parameter[0].is(Kind::Splat) ? parameter[0][0] : parameter[0];
}

/// For a callee of which nothing else is known.
bool isNamedLikeModel(StringRef name);
/// Whether it is named for saving or plotting, and does write or draw something.
bool isMeantToWait(const Scope &function);
/// The methods that Lightning, or the trainer of Transformers, calls around every step.
bool isTrainerHook(StringRef method);

class Interpreter {
public:
  Interpreter(Program &program, const llvm::DenseSet<const Node *> &takenLoops);
  void run();

private:
  /// What some code does that tells the role of a loop around it.
  struct Work {
    const Node *update = nullptr;
    bool runsModel = false;
    bool findsGradients = false;
    bool endsStep = false;
    bool usesDevice = false;
    bool holdsSteps = false;
    bool holdsUpdates = false;
    /// Whether it does what only this framework does.
    bool showsFramework = false;

    void add(const Work &more);
  };

  struct Context {
    Heat heat;
    /// A first pass over a loop, which only finds the values that come round again.
    bool isTrial = false;
    bool isInStrategy = false;
  };

  struct Outcome {
    Value value;
    Work work;
  };

  // Interpreter.cpp: entry points, names and events.
  void runRoot(const Scope &function);
  Frame &frameOf(const Scope &scope);
  Value evaluateIn(const Scope &scope, const Node &node);
  Value lookUp(StringRef name);
  Value declaredValue(const Scope &binder, StringRef name);
  void bind(const Node &target, const Value &value);
  void bindItems(const Node &target, const Value &value);
  void bindAttribute(const Node &target, const Value &value);
  void setField(const Scope &owner, StringRef name, const Value &value);
  Value refined(Value value, const Node &name) const;
  void record(const Node &node, const Value &value);
  void emit(Event event);
  /// The origin of the number that the host gets.
  Origin read(Event::What what, const Node &at, const Argument &tensor, StringRef name);
  /// Keeps an origin only where it differs from step to step.
  Origin fresh(Origin::Cause cause, const Node &at) const;
  /// False, with a gap noted, if the analysis is too deep or has run too long to go on from here.
  bool mayFollow(const Node &at);
  void noteGap(Gap::Cause cause, const Node &at);
  /// Whether the dotted name lies in another of the program's frameworks.
  bool isForeign(StringRef path) const;
  /// Whether this is a test's code, and not that of a program beside it.
  bool isInTest() const;
  bool isInStep() const { return context.heat.isStep() && !context.isTrial; }
  /// Whether AutoGraph turns Python's tests and conversions of tensors into operations.
  bool isStaged() const { return context.heat.isTraced && framework == Framework::TensorFlow; }

  // Statements.cpp. Each returns whether the next statement can be reached.
  bool execute(const Node &statement);
  bool executeBlock(const Node &block);
  bool executeIf(const Node &branch);
  bool executeWith(const Node &statement);
  void executeOthers(const Node &statement);
  void executeImport(const Node &statement);
  bool executeArm(const Node &arm, bool isRare);
  void narrow(const Node &condition, bool holds);
  void merge(const Frame::Changes &one, const Frame::Changes &other);
  Value assign(const Node &assignment);
  void augment(const Node &assignment);
  /// The value as a condition, which reads a tensor.
  Value truthOf(const Node &node);
  void noteBranch(const Node &node, const Node &condition, Origin origin, bool steersDevice);

  // Loops.cpp.
  void executeLoop(const Node &loop);
  /// Returns a digest of what the trip has learnt of earlier variables; 0 if nothing.
  size_t runBody(const Node &loop, const Value &source, Origin::Cause counts);
  Work tryBody(const Node &loop, const Value &source, Origin::Cause counts);
  void runSteps(const Node &loop, const Value &source, const Work &body);
  Value comprehend(const Node &node);
  Value runClauses(const Node &comprehension, const Value &source, Origin::Cause counts);

  // Generators.cpp.
  void yield(const Node &node);
  /// The generator that an object's `__iter__` gives; else the value itself.
  Value iteratorOf(const Value &value, const Node &at);
  /// Runs the loops of a generator from which every step takes an item.
  void feedSteps(const Value &source, const Node &at);

  // Records.cpp: dataclasses, named tuples and the containers of `collections`.
  std::optional<Value> callCollections(StringRef path, const Call &call);
  Value makeTuple(llvm::ArrayRef<StringRef> names, const Call &call);
  /// For a class that has no `__init__`.
  Value fillRecord(const Value &instance, const Call &call);

  // Expressions.cpp.
  Value evaluate(const Node &node);
  Value compute(const Node &node);
  Value evaluateString(const Node &node);
  Value evaluateItems(const Node &node);
  Value evaluateBoolean(const Node &node);
  Value evaluateConditional(const Node &node);
  Value evaluateCompare(const Node &node);
  Value evaluateUnary(const Node &node);
  Value combine(const Node &node, StringRef operation, const Value &left, const Value &right);
  Value combineTensors(const Node &node, const Value &left, const Value &right);
  Value attributeOf(const Value &object, const Node &node);
  Value sizesOf(const Value &tensor);
  void noteBlend(const Node &sum);

  // Indexing.cpp.
  Value subscript(const Node &node, bool isWrite);
  Value pickItem(const Value &container, const Node &index);
  void indexWith(const Node &node, const Node &index, Value &result, bool isWrite);
  Origin lengthOf(const Node &slice);
  Origin sizeGivenBy(const Node &node, const Value &value) const;
  void noteSize(const Node &at, StringRef name, Origin origin, Value &result);
  void noteUpload(const Value &value);

  // Calls.cpp: the file's own functions and classes.
  Value evaluateCall(const Node &node);
  Value callValue(const Value &callee, Call call);
  Value callFunction(const Value &function, const Call &call);
  Value enter(const Scope &function, llvm::ArrayRef<Value> parameters, const Node &at,
              bool feedsSteps = false);
  Value construct(const Scope &definition, Call call);
  Value callModel(const Value &model, const Call &call);
  Value callUnknown(const Call &call);
  Value functionValue(const Scope &function);
  Value instanceOf(const Scope &definition);
  std::optional<Value> memberOf(const Value &object, StringRef name);
  std::optional<Value> ownMemberOf(const Value &object, StringRef name);
  std::optional<Value> inheritedMemberOf(const Scope &heir, StringRef name);
  /// The dotted names of the imported classes from which one of the file's derives.
  std::string ancestryOf(const Scope &definition);
  /// By the classes that it derives from; None if they do not tell.
  Framework frameworkOfModel(const Value &model) const;
  Heat heatOnEntry(const Scope &function);

  // Parameters.cpp
  Value guessParameter(const Scope &function, size_t index);
  llvm::SmallVector<Value, 6> parametersFor(const Value &function, const Call &written);

  // Dispatch.cpp: subclasses, properties and hooks.
  void indexClasses();
  /// The file's function or class that a name stands for; else null.
  const Scope *definitionNamed(const Node &name, const Scope &from) const;
  /// What the subclasses that the object may belong to have in place of a method.
  llvm::SmallVector<Value, 0> overridesOf(const Value &object, StringRef name);
  std::optional<Value> superMemberOf(const Node &attribute);
  /// Unlike `memberOf`, it runs a property.
  std::optional<Value> readMember(const Value &object, StringRef name, const Node &at);
  /// Returns whether the attribute is a property with a setter.
  bool runSetter(const Value &object, const Node &target, const Value &value);
  /// Calls a method such as `__len__`, if the object is made in a step and has it.
  std::optional<Value> callSpecial(const Value &object, StringRef name, const Call &call);
  /// A tensor's method as a value, if it reads the tensor or gives a size that depends on it.
  std::optional<Value> tensorMethodOf(StringRef name, llvm::ArrayRef<Argument> given,
                                      const Node &at);
  Value callGetAttr(const Call &call);
  void noteHook(const Call &call);
  /// For an assignment, which may replace a `forward`.
  void noteForward(const Node &target, const Value &function);
  void runAsStep(const Scope &function, bool isTraced);

  // Suspects.cpp: what a step may reach by a call that is not followed.
  void suspect(const Value &value, bool isTraced);
  void suspectMembers(const Value &object, StringRef name, bool onlyProperties);
  void suspectDecorators();
  void noteUse(const Node &node, const Value &value);
  void noteCompiled(StringRef path, const Value &function);
  /// For a call of anything but the file's own functions and classes.
  void noteOpenCall(const Value &callee, const Call &call);
  void runSuspects();

  // HostCalls.cpp: Python's own functions, NumPy's, and tokenizers.
  Value callLibrary(StringRef path, Call &call);
  Value callBuiltin(Call &call);
  Value convert(const Call &call);
  Value iterate(const Call &call);
  Value extremeOf(const Call &call);
  /// Python compares or tests each item, or what `key` makes of it.
  Origin readItems(const Call &call, const Argument &items, const Value &key);
  /// After a change to the container that a name or a field holds.
  void replaceReceiver(const Call &call, const Value &changed);
  Value callNumeric(StringRef path, const Call &call);
  Value callMethod(Call &call);
  Value callContainerMethod(const Call &call);
  void noteTraining(const Call &call);
  void notePrinted(const Call &call);
  std::optional<Value> tokenize(const Value &function, const Call &call);
  void collateWith(const Value &function, const Node &at);

  // TorchCalls.cpp.
  std::optional<Value> callTorchLibrary(StringRef path, Call &call);
  std::optional<Value> callXla(StringRef path, const Call &call);
  Value callModelMethod(const Call &call);
  Value makeLayer(StringRef path, const Call &call);
  Value resultOfLayer(const Value &layer, const Call &call);
  Value makeLoader(const Call &call);
  Value deviceLoaderOf(Value loader);

  // Tensors.cpp.
  bool isTensorMethod(const Call &call) const;
  Value callTensorFunction(const Call &call);
  std::optional<Value> readTensor(const Call &call);
  std::optional<Value> describeTensor(const Call &call);
  Value moveTensor(const Call &call);
  Value resultOf(const Call &call, StringRef name) const;
  /// A list of such tensors, for a function that gives one.
  Value inParts(StringRef name, Value result);
  void noteDataShape(const Call &call, const DataShape &rule, Value &result);
  void noteSizes(const Call &call, StringRef name, Value &result);
  void noteJoin(const Call &call, Value &result);
  void noteDType(const Call &call);

  // Tracing.cpp: JAX, TensorFlow and `compile`.
  std::optional<Value> callTracer(StringRef path, const Call &call);
  Value wrap(const Value &function, llvm::ArrayRef<Argument> given, const Node &at);
  Value functionOf(const Wrapper &wrapper, const Node &at);
  Value callWrapper(const Wrapper &wrapper, Call call);
  Value trace(const Value &function, Call call, const Wrapper &how, bool inventsArguments);
  Value callArrayLibrary(StringRef path, const Call &call);
  std::optional<Value> callTensorFlowMethod(const Call &call);
  void noteKerasObject(const Node &call, StringRef name);
  void finishStrategies();

  Program &program;
  const Scopes &scopes;
  const Framework framework;
  const llvm::DenseSet<const Node *> &takenLoops;
  ValueStore &store;
  llvm::StringSaver strings;

  Frame *frame = nullptr;
  const Scope *root = nullptr;
  Context context;
  Work work;
  /// The functions that are being followed.
  llvm::SmallVector<const Scope *> stack;
  /// Of expressions, statements and calls together.
  unsigned depth = 0;
  /// How many more nodes may be evaluated before calls are no longer followed.
  int64_t fuel = 0;

  /// The latest frame of each scope, which the functions within it read.
  llvm::DenseMap<const Scope *, std::shared_ptr<Frame>> frames;
  llvm::DenseMap<std::pair<const Scope *, StringRef>, Value> fields;
  llvm::DenseMap<const Scope *, Value> definitions;
  std::unordered_map<size_t, Outcome> outcomes;
  llvm::DenseMap<const Scope *, unsigned> contextCounts;
  llvm::DenseSet<const Scope *> reached;
  llvm::DenseSet<const Scope *> constructed;
  llvm::DenseSet<const Scope *> traced;
  std::vector<const Wrapper *> tracers;
  llvm::DenseSet<std::pair<const Node *, unsigned>> emitted;
  /// Events on the host, which count once the tensor goes to the device.
  llvm::DenseMap<const Node *, Event> pending;
  /// The calls that pad to the longest, and whose result is then padded to a fixed length.
  llvm::DenseSet<const Node *> paddedFurther;

  llvm::DenseMap<const Scope *, llvm::SmallVector<const Scope *, 1>> subclasses;
  llvm::DenseMap<StringRef, llvm::SmallVector<const Scope *, 1>> classesWith;
  llvm::DenseMap<std::pair<const Scope *, StringRef>, llvm::SmallVector<Value, 0>> overrides;
  llvm::DenseMap<StringRef, llvm::SmallVector<const Scope *, 1>> setters;
  /// The functions that run with a model's `forward`, or in its place.
  llvm::SetVector<const Scope *> hooks;

  /// The functions that have been run as part of a step.
  llvm::DenseSet<const Scope *> heated;
  /// Those that a step may reach, and whether it would trace them.
  llvm::MapVector<const Scope *, bool> suspects;
  /// Those that are kept as values. They are suspects if a step calls a value that is not known.
  llvm::SetVector<const Scope *> escaped;
  bool callsUnknown = false;
  /// The suspect that is being run.
  const Scope *suspected = nullptr;

  struct KerasObject {
    StringRef name;
    const Scope *root = nullptr;
    bool isInStrategy = false;
    bool isTrained = false;
  };
  llvm::MapVector<const Node *, KerasObject> kerasObjects;
  llvm::DenseSet<const Scope *> rootsWithStrategy;
};

} // namespace tidy::python
