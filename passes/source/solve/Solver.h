// Runs a program on abstract values: from the top of one file, and then from each of its functions
// that nothing in it calls. A call is followed into any file, with the caller's values, and what
// came of it is remembered for the next call with the same ones.
#pragma once

#include "lint/targets/TorchFunctions.h"
#include "passes/source/library/Libraries.h"
#include "passes/source/solve/Frame.h"
#include "passes/source/solve/Summary.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

#include <set>

namespace tidy::source {

/// Real files need under 10 evaluations for each node, beside what they call in others.
inline constexpr int64_t fuelForEachNode = 50;
inline constexpr int64_t fuelForEachFile = 3'000'000;
/// How many nodes a call into another file may cost, in a step, in set-up and in a constructor.
inline constexpr int64_t stepAllowance = 1500;
inline constexpr int64_t setUpAllowance = 120;
inline constexpr int64_t constructorAllowance = 60;

struct Call {
  const Node *node = nullptr;
  /// The last part of the callee's name.
  StringRef name;
  /// A method's receiver is the first.
  SmallVector<Argument, 4> arguments;
  bool isMethod = false;

  /// The one with this keyword, or else at this position (none, if negative). Null if not given.
  const Argument *find(int position, StringRef keyword = "") const;
  const Value &value(int position, StringRef keyword = "") const;
  const Node &operand(int position, StringRef keyword = "") const;
  size_t positionalCount() const;
  /// With no splat among them.
  bool isAllKeywords() const;
  bool takesDeviceTensor() const;
  Origin anyNumber() const;
  Call withoutFirst() const;
  /// A call, at the same place, with these values.
  Call with(ArrayRef<Value> values) const;
};

/// Of a function of `numpy.random`.
bool drawsOneNumber(const Call &draw);

/// What the solvers for the frameworks of one file add to.
class Record {
public:
  Record(const Program &program, const SolverOptions &options)
      : program(program), options(options) {}

  const Answer &ask(const Query &query);
  const Unit &open(const Module &module);
  const Module &moduleOf(const Unit &unit) const { return *modules.lookup(&unit); }
  /// Notes that the result depends on the piece that holds this scope.
  void use(const Scope &scope);
  /// Notes that it was too large to follow, as it would be at this size or any greater.
  void skip(const Scope &function, int64_t leastSize);
  Spot spotOf(const Node *node);
  /// Of the function, or the module, that holds the node.
  Spot spotAround(const Node &node);
  Guess *guessesOf(const Scope &scope);
  const Answer &about(const Unit &unit);
  Summary finish();

  const Program &program;
  const SolverOptions &options;
  Summary summary;
  /// The loops whose steps another of the file's frameworks takes.
  llvm::DenseSet<const Node *> takenLoops;

private:
  const Unit &unitOf(const Node &node) const;

  llvm::MapVector<const Unit *, const Module *> modules;
  /// Each piece that was read, with what is known of its nodes, if that is kept.
  llvm::MapVector<const Piece *, std::pair<Spot, std::vector<Guess>>> used;
  std::map<Spot, uint32_t> skipped;
  llvm::MapVector<uint64_t, const Answer *> answers;
};

class Solver {
public:
  Solver(Record &record, const Unit &home, const FrameworkUse &use, Framework framework);

  /// With a function, only that, as if a step called it.
  void run(const Scope *only);

private:
  /// How often the code at hand runs, and why.
  struct Pace {
    Frequency frequency = Frequency::Rarely;
    const Node *cause = nullptr;
    /// How many calls were open at the cause.
    unsigned depth = 0;
    bool isTraced = false;
    /// In a loop that runs in full within each step.
    bool isInner = false;
    /// Within a model, whose loops are over its layers.
    bool isInModel = false;
    bool trains = false;
    /// In a loop that works out no loss, and so is run for its results.
    bool predicts = false;

    bool isStep() const { return frequency == Frequency::PerStep; }
    bool isRare() const { return frequency == Frequency::Rarely; }
  };

  struct Context {
    Pace pace;
    Conditions when = always;
    /// A first pass over a loop, which only finds out whether its trips are steps.
    bool isTrial = false;
    bool isInStrategy = false;
    bool skipsGradients = false;
    /// In an arm of this function that is seldom taken.
    bool isInRareArm = false;
    /// In an arm of this function that a tensor's contents have chosen.
    bool isDecidedByData = false;
    const Node *doubt = nullptr;
    /// The innermost root that a caller has given a tensor on the device.
    const Node *calledRoot = nullptr;
    /// The region that this function has opened.
    Opening opening;
    /// In a region where one break is fatal, however seldom it is reached.
    bool isWhole = false;
    /// In what a model does on every step, though it may wait: making a module, or saving.
    const Pace *tracedStep = nullptr;
  };

  /// What some code does that tells the role of a loop around it.
  struct Activity {
    const Node *update = nullptr;
    bool runsModel = false;
    bool findsGradients = false;
    bool findsLoss = false;
    bool endsStep = false;
    bool stepsEnvironment = false;
    bool waits = false;
    bool usesDevice = false;
    bool holdsSteps = false;
    bool holdsUpdates = false;
    /// Whether it does what only this framework does.
    bool showsFramework = false;
    bool entersRegion = false;

    bool trains() const { return update || findsGradients; }
    void add(const Activity &more);
  };

  struct Outcome {
    Value value;
    Activity activity;
    /// What the parameters hold at the end, if any is a reference.
    ArrayRef<Value> parameters;
  };

  /// An event, while its nodes are at hand.
  struct Note {
    Event::What what;
    const Node *node;
    const Node *subject = nullptr;
    StringRef name;
    Origin origin;
    Place place = Place::Unset;
    double amount = 0;
    std::optional<Pace> pace;
    /// The function whose regions count, if that is not the one at hand.
    const Scope *within = nullptr;
  };

  struct ClassFacts {
    /// The class, and then those of the project from which it derives, in the order of lookup.
    std::vector<const Scope *> lineage;
    /// The dotted names of those, and of the libraries' classes behind them.
    std::vector<StringRef> ancestry;
    bool isModel = false;
    bool isConstructed = false;
  };

  struct Field {
    Value value;
    /// Whether a step has read it, so that a later change calls for another round.
    bool isRead = false;
  };

  // Solver.cpp: rounds and events.
  void runRound(const Scope *only);
  void emit(const Note &note);
  Reach reachOf(const Pace &pace);
  /// The origin of the number that the host gets.
  Origin read(Event::What what, const Node &at, const Argument &tensor, StringRef name);
  /// Keeps an origin only where it differs from step to step.
  Origin fresh(Origin::Cause cause, const Node &at) const;
  /// False, with a gap noted, if the analysis is too deep or has run too long to go on from here.
  bool mayFollow(const Node &at);
  void noteGap(Gap::Cause cause, const Node &at, StringRef detail = "");
  /// Whether the dotted name lies in another of the program's frameworks.
  bool isForeign(StringRef path) const;
  /// Whether this is a test's code, and not that of a program beside it.
  bool isInTest() const;
  bool isInStep() const { return context.pace.isStep() && !context.isTrial; }
  bool isTorch() const { return framework == Framework::Torch; }
  /// Whether AutoGraph turns Python's tests and conversions of tensors into operations.
  bool isStaged() const { return context.pace.isTraced && framework == Framework::TensorFlow; }
  Pace stepAt(const Node &cause) const {
    return {Frequency::PerStep, &cause, static_cast<unsigned>(sites.size())};
  }

  // Roots.cpp: what runs on every step, whoever calls it.
  void runRoots();
  void runRoot(const Scope &function, const Scope *owner = nullptr);
  void runInheritedRoots(const Scope &heir);
  void runAsStep(const Scope &function, bool isTraced);
  /// Null if no library calls the function on every step.
  const RootRule *ruleFor(const Scope &function);
  const RootRule *findRule(const Scope &function, const Scope *owner);
  bool isNamedIn(ArrayRef<std::string> patterns, const Scope &function);
  void noteRoot(const Node &root, StringRef what);
  void addHook(const Value &function, bool isTraced = false);
  void noteHook(const Call &call);
  /// For an assignment, which may replace a `forward`.
  void noteForward(const Node &target, const Value &function);

  // Names.cpp: variables, imports and fields.
  Frame &frameOf(const Scope &scope);
  void runModule();
  void runStatementsFor(const Variable &variable, const Unit &unit);
  Value evaluateIn(const Scope &scope, const Node &node);
  Value lookUp(const Node &name);
  Value valueOf(const Variable &variable, const Unit &unit);
  Value declaredValue(const Variable &variable, const Unit &unit);
  Value valueOf(const Answer &answer, StringRef name);
  /// Unknown if there is none.
  Value memberOfPackage(const Value &package, StringRef name);
  /// What a setting may pick from one of the project's modules.
  Value anyMemberOf(const Value &package);
  /// The functions that a symbol of C++ may stand for.
  Value linked(StringRef symbol, bool isVirtual);
  /// The frame's own value of an attribute that its function changes; else null.
  const Value *heldBy(const Node &attribute) const;
  void bind(const Node &target, const Value &value);
  void bindName(const Node &target, const Value &value);
  void bindItems(const Node &target, const Value &value);
  void bindAttribute(const Node &target, const Value &value);
  /// After a change to the container that a name or a field holds.
  void replace(const Node &holder, const Value &changed);
  Field &fieldOf(const Scope &owner, StringRef name);
  void setField(const Scope &owner, StringRef name, const Value &value);
  Value refined(Value value, const Node &name, const Variable &variable) const;
  /// What a value is, given what its type or its annotation says.
  Value conformed(const Value &value, const Node &node, const Unit &unit);

  // Statements.cpp. Each returns whether the next statement can be reached.
  bool execute(const Node &statement);
  bool executeBlock(ArrayRef<Node> statements);
  bool executeWith(const Node &statement);
  bool executeTry(const Node &statement);
  bool executeSwitch(const Node &statement);
  void executeAssert(const Node &statement);
  void executeImport(const Node &statement);
  void merge(const Frame::Changes &one, const Frame::Changes &other);
  Value assign(const Node &assignment);
  Value augment(const Node &assignment);

  // Branches.cpp.
  bool executeIf(const Node &branch);
  /// Runs code that a step seldom reaches, unless the code trains, which makes it the real step.
  bool executeRarely(llvm::function_ref<bool()> code);
  bool executeArm(const Node &branch, bool holds, const Value &condition);
  Value evaluateConditional(const Node &node);
  Value evaluateBoolean(const Node &node);
  void narrow(const Node &condition, bool holds);
  /// The value as a condition, which reads a tensor.
  Value truthOf(const Node &node);
  void noteBranch(const Node &node, const Node &condition, Origin origin, bool steersDevice);
  /// Whether the code writes a checkpoint, under no condition of its own.
  bool savesCheckpoint(const Node &block, const Unit &unit, bool followsCalls);
  /// Whether the block ends in a call of a function that only raises.
  bool endsInFailure(const Node &block);
  void noteReset(const Node &assignment);

  // Loops.cpp.
  bool executeLoop(const Node &loop);
  /// Returns a digest of what the trip has learnt of earlier variables; 0 if nothing.
  uint64_t runTrip(const Node &loop, const Value &source, Origin counts);
  void runTrips(const Node &loop, const Value &source, Origin::Cause counts);
  void noteSteps(const Node &loop);
  void runSteps(const Node &loop, const Value &source, const Activity &body);
  void forgetConstants(const Node &loop, Origin counts);
  bool takesSteps(const Activity &body, const Value &source) const;
  Value comprehend(const Node &node);
  Value runClauses(const Node &comprehension, const Value &source, Origin::Cause counts);
  void yield(const Node &node);
  /// The generator that an object's `__iter__` gives; else the value itself.
  Value iteratorOf(const Value &value, const Node &at);
  /// Runs the loops of a generator from which every step takes an item.
  void feedSteps(const Value &source, const Node &at);

  // Expressions.cpp.
  Value evaluate(const Node &node);
  Value compute(const Node &node);
  Value evaluateConstant(const Node &node) const;
  Value evaluateString(const Node &node);
  Value evaluateItems(const Node &node);
  Value evaluateOpaque(const Node &node);
  Value evaluateUnary(const Node &node);
  Value evaluateCompare(const Node &node);
  Value compareNumbers(const Node &node, const Value &left, const Value &right, Origin origin);
  Value combine(const Node &node, StringRef operation, const Value &left, const Value &right);
  Value combineNumbers(const Node &node, StringRef operation, const Value &left,
                       const Value &right);
  Value attributeOf(const Value &object, const Node &node);
  Value attributeOfTensor(const Value &tensor, StringRef name);
  Value sizesOf(const Value &tensor);
  void noteBlend(const Node &sum);

  // Indexing.cpp.
  /// `written` is null for a read.
  Value subscript(const Node &node, const Value *written);
  Value pickItem(const Value &container, const Node &index);
  void noteItemPicked(const Value &container, const Argument &index);
  void indexWith(const Node &node, const Node &index, Value &result, const Value *written);
  Origin lengthOf(const Node &slice, const Value &object = {});
  Origin lengthBetween(const Argument &start, const Argument &stop) const;
  Origin sizeGivenBy(const Node &node, const Value &value) const;
  void noteSize(const Node &at, StringRef name, Origin origin, Value &result);
  void noteArrival(const Value &value);

  // Calls.cpp: the project's own functions, and what is not known.
  Value evaluateCall(const Node &node);
  Value callAttribute(const Value &receiver, Call &call);
  Value callValue(const Value &callee, const Call &call);
  Value callChoice(const Value &choice, const Call &call);
  Value callFunction(const Value &function, const Call &call);
  Outcome enter(const Scope &function, ArrayRef<Value> parameters, const Node &at,
                bool feedsSteps = false);
  Outcome runBody(const Scope &function, ArrayRef<Value> parameters, const Node &at,
                  bool feedsSteps);
  int64_t allowanceFor(const Scope &function, ArrayRef<Value> parameters) const;
  void setPaceFor(const Scope &function, ArrayRef<Value> parameters, const Node &at);
  Value callModel(const Value &model, const Call &call, const Value &forward = {});
  Value callUnknown(const Call &call);
  /// Whether a callee of which nothing is known is used as a model is.
  bool looksLikeModel(const Call &call) const;
  Value functionValue(const Scope &function);
  /// Runs what the project's own decorators put around a function.
  void runDecorators(const Scope &function, ArrayRef<Value> parameters, const Node &at);
  ArrayRef<const Scope *> wrappersIn(const Scope &decorator);
  bool isMeantToWait(const Scope &function);

  // Parameters.cpp
  Value guessParameter(const Scope &function, size_t index, const RootRule *rule);
  SmallVector<Value, 6> parametersFor(const Value &function, const Call &written);
  Value restFor(const Scope &function, const Node &parameter, const Call &call, int position);

  // Classes.cpp
  ClassFacts &factsOf(const Scope &definition);
  bool derivesFrom(const Value &object, llvm::function_ref<bool(StringRef)> test);
  Value instanceOf(const Scope &definition);
  Value construct(const Scope &definition, const Call &call);
  void ensureConstructed(const Scope &definition);
  /// For a class that has no `__init__`.
  Value fillRecord(const Value &instance, const Call &call);
  Value makeTuple(ArrayRef<StringRef> names, const Call &call);
  /// With `after`, as `super()` in that class finds it.
  std::optional<Value> memberOf(const Value &object, StringRef name, const Scope *after = nullptr);
  Value boundTo(const Value &object, Value member, const Scope &owner);
  std::optional<Value> superMemberOf(const Node &attribute);
  /// Unlike `memberOf`, it runs a property.
  std::optional<Value> readMember(const Value &object, const Node &at, StringRef name);
  /// What the subclasses near at hand have in place of a method.
  SmallVector<Value, 0> overridesOf(const Value &object, StringRef name);
  /// Returns whether the attribute is a property with a setter.
  bool runSetter(const Value &object, const Node &target, const Value &value);
  /// Calls a method such as `__len__`, if the object has it, and is made in a step or given a
  /// tensor.
  std::optional<Value> callSpecial(const Value &object, StringRef name, const Call &call);
  /// By the classes that it derives from; None if they do not tell.
  Framework frameworkOfModel(const Value &model);

  // Suspects.cpp: what a step may reach by a call that is not followed.
  void suspect(const Value &value, bool isTraced);
  void noteUse(const Node &node, const Value &value);
  void noteCompiled(StringRef path, const Value &function);
  /// For a call of anything but the project's own functions and classes.
  void noteOpenCall(const Value &callee, const Call &call);
  void addOpenCall(OpenCall open, const Call &call);
  void runSuspects();

  // Libraries.cpp: each role of a call, and methods.
  Value callLibrary(StringRef path, Call call);
  std::optional<Value> callBuiltin(Role role, const Call &call);
  std::optional<Value> callIterating(Role role, const Call &call);
  std::optional<Value> callStandardCxx(Role role, const Call &call);
  Value callGeneric(const Call &call);
  Value convert(const Call &call, Element element);
  Value zip(const Call &call);
  Value extremeOf(const Call &call);
  Value callGetAttribute(const Call &call);
  /// Python compares or tests each item, or what `key` makes of it.
  Origin readItems(const Call &call, const Argument &items, const Value &key);
  Value callNumeric(Role role, const Call &call);
  void notePrinted(const Call &call);
  void noteArguments(const Call &call);

  // Methods.cpp: methods that the project does not define.
  Value callMethod(const Call &call);
  Value callContainerMethod(const Call &call);
  Value callModelMethod(const Call &call);
  void noteTraining(const Call &call);
  void noteEnvironment(const Call &call);
  void noteNeeded(Origin origin);
  void noteNeeded(const Value &value);
  std::optional<Value> tokenize(const Value &function, const Call &call);
  void collateWith(const Value &function, const Node &at);

  // TorchCalls.cpp: the parts of PyTorch that are no tensor functions.
  std::optional<Value> callTorch(Role role, StringRef path, const Call &call);
  std::optional<Value> callXla(Role role, const Call &call);
  Value traceExample(const Call &call);
  Value makeLayer(StringRef path, const Call &call);
  Value resultOfLayer(const Value &layer, const Call &call);
  Value makeLoader(const Call &call);
  Value deviceLoaderOf(Value loader);

  // Tensors.cpp.
  bool isTensorMethod(const Call &call) const;
  /// A tensor's method as a value, if it reads the tensor or gives a size that depends on it.
  std::optional<Value> tensorMethodOf(StringRef name, ArrayRef<Argument> given, const Node &at);
  Value callTensorFunction(const Call &call);
  std::optional<Value> readTensor(const Call &call);
  std::optional<Value> describeTensor(const Call &call);
  Value moveTensor(const Call &call);
  Value resultOf(const Call &call, StringRef name) const;
  /// A list of such tensors, for a function that gives one.
  Value inParts(const Call &call, StringRef name, Value result);
  void noteDataShape(const Call &call, const DataShape &rule, StringRef key, Value &result);
  void noteSizes(const Call &call, StringRef name, Value &result);
  void noteJoin(const Call &call, Value &result);
  void notePadding(const Call &call, StringRef name, Value &result);
  void noteHiddenReads(const Call &call, StringRef name, const Value &result);
  void noteDType(const Call &call);

  // Regions.cpp: what PyTorch compiles, exports and captures.
  std::optional<Value> callRegion(Role role, StringRef path, const Call &call);
  /// The callable, as one that runs in a region.
  Value enclosed(Value callable, Opening opening);
  Value callEnclosed(Value callee, Call call);
  void open(Opening opening);
  void beginCapture(const Node &at, const Node &code);
  /// For `capture_begin` and `capture_end`, which enclose the statements between them.
  void noteCaptureBound(const Node &statement);
  /// A graph's `replay`, and a module's `compile`.
  std::optional<Value> callRegionMethod(const Call &call);
  /// Notes that the code at hand calls the function.
  void noteEntry(const Scope &function);
  void addEntry(const Node *caller, const Node *callee, Opening within, bool isGuess = false);
  /// For a model that the constructor of another makes.
  void notePart(const Value &model);
  const Scope *forwardOf(const Value &model);
  /// What encloses a loop of steps, or a root, that has done this.
  Region regionOfStep(const Activity &did) const;

  // Breaks.cpp: what ends a compiled graph, though no device waits for it.
  void noteBreak(const Node &at, StringRef form, const Node *subject = nullptr, Origin origin = {});
  void noteHostRead(const Node &at, const Argument &given, StringRef form);
  void noteLibraryBreak(Role role, StringRef path, const Call &call);
  void noteMethodBreak(const Call &call);
  void noteApplyBreak(const Call &call);
  void noteWriteBreak(const Node &target, const Value &object);
  void noteAttributeBreak(const Node &attribute, const Value &object);
  /// Python itself works with a number that the tracer has only as a symbol.
  void noteSymbolBreak(const Node &at, const Argument &number, StringRef form);
  void noteRandomBranch(const Node &condition, Origin origin);
  /// For the keywords of a tensor function.
  void noteOptionBreak(const Call &call);

  // Uploads.cpp: blocking copies to the device.
  /// Whether a cache keeps the result of a function that is being followed.
  bool isRemembered() const;
  void noteUpload(const Node &at, StringRef how, const Node &source, bool mayBeBatch = false);
  void noteDataUpload(const Call &call, StringRef name, const Value &result);
  void noteMoveUpload(const Call &call);
  void noteIndexUpload(const Node &subscript, const Argument &index, const Value &object);
  void noteWriteUpload(const Node &subscript, const Value &object, const Value &written);

  // HostState.cpp: what changes on the host from step to step, and no graph follows.
  Origin noteHostValue(Origin origin);
  /// The device works with this number.
  void noteFrozen(const Node &at, const Argument &number);
  void notePosition(const Node &at, const Argument &position, const Value &tensor);
  /// For `n += 1` and `n = n + 1`. Returns whether it counts the calls.
  bool noteCounter(const Node &assignment, const Value &old, const Value &change);
  /// A step gives a model's field a new number.
  void noteSetting(const Node &target, const Value &model, const Value &value);
  void noteFreshDefinition(const Node &definition);
  void noteRebinding(const Node &assignment, const Value &value);
  /// The list, once a step has added an item to it or taken one.
  Value resized(const Call &call, Value list);
  void noteUpdate(const Call &call);
  void noteFreshFunction(const Call &call, const Argument &function);
  /// The tracer makes a constant of it.
  void noteStaticArgument(const Node &at, const Argument &argument);

  // Tracing.cpp: JAX, TensorFlow and `compile`.
  std::optional<Value> callTracer(Role role, StringRef path, const Call &call);
  Value wrap(const Value &function, ArrayRef<Argument> given, const Node &at);
  Value functionOf(const Wrapper &wrapper, const Node &at);
  /// The function, as one that is traced whether or not anything is seen to call it.
  Value traced(const Value &function, ArrayRef<Argument> options, const Node &at);
  Value callWrapper(const Wrapper &wrapper, Call call);
  Value trace(const Value &function, Call call, const Wrapper &how, bool inventsArguments);

  // Arrays.cpp: the functions and methods of JAX and TensorFlow.
  std::optional<Value> callArrayLibrary(Role role, StringRef path, const Call &call);
  /// By the tables of JAX, for a function or for `jax.Array.NAME`.
  void noteStaticArguments(const Call &call, StringRef path, Value &result);
  Value callKerasFunction(const Call &call);
  std::optional<Value> callJaxMethod(const Call &call);
  std::optional<Value> callTensorFlowMethod(const Call &call);
  void noteKerasObject(const Node &call, StringRef name);
  void finishStrategies();

  Record &record;
  const Unit &home;
  const FrameworkUse &use;
  const Framework framework;
  ValueStore store;
  llvm::UniqueStringSaver strings{store.memory};

  Frame *frame = nullptr;
  /// Those of the piece that is being run; null if they are not kept.
  Guess *guesses = nullptr;
  const Scope *root = nullptr;
  Context context;
  Activity activity;
  /// The functions that are being followed, and the calls that entered them.
  SmallVector<const Scope *> stack;
  SmallVector<const Node *> sites;
  /// Of expressions, statements and calls together.
  unsigned depth = 0;
  /// How many more nodes may be evaluated before calls are no longer followed.
  int64_t fuel = 0;
  /// In another file: the fuel below which its calls are not followed on the spot.
  std::optional<int64_t> fuelAtLimit;

  // These hold from round to round.
  llvm::DenseMap<const Variable *, Value> imports;
  llvm::DenseMap<const Scope *, Value> decorated;
  llvm::DenseMap<const Scope *, std::unique_ptr<ClassFacts>> classes;
  llvm::DenseMap<const Scope *, const RootRule *> rules;
  /// By a decorator, the functions that it puts around what it is given.
  std::map<const Scope *, SmallVector<const Scope *, 1>> wrappers;
  llvm::DenseMap<std::pair<const Node *, unsigned>, bool> checkpointers;
  /// By the class or the module. One of C++ goes by its name, since each unit has a scope for it.
  llvm::DenseMap<std::pair<const void *, StringRef>, Field> fields;
  /// The values of fields that have called for another round.
  llvm::DenseSet<uint64_t> fieldChanges;
  /// The classes of this file that have a base.
  std::vector<const Scope *> heirs;
  /// The caches and flags that a step sets back, and those of lazy set-up that has been skipped.
  llvm::StringSet<> resets;
  llvm::StringSet<> latches;
  bool needsRound = false;

  struct KerasObject {
    StringRef name;
    const Scope *root = nullptr;
    bool isInStrategy = false;
    bool isTrained = false;
  };

  /// What one round finds.
  struct Round {
    Summary summary;
    /// The latest frame of each scope, which the functions within it read.
    llvm::DenseMap<const Scope *, std::shared_ptr<Frame>> frames;
    llvm::DenseMap<uint64_t, Outcome> outcomes;
    llvm::DenseMap<const Scope *, unsigned> contextCounts;
    llvm::DenseMap<std::pair<const Node *, unsigned>, size_t> emitted;
    /// The loops that act in an environment or load data, and so wait on every step in any case.
    std::set<Spot> rollouts;
    llvm::DenseSet<uint64_t> opened;
    llvm::DenseSet<uint64_t> entered;
    /// The roots whose set-up has compiled a model or a part of one, which their loops then run.
    llvm::DenseSet<const Scope *> compilesParts;
    /// By the call that makes an optimizer, that of its scheduler.
    llvm::DenseMap<const Node *, const Node *> schedulers;
    /// The ways in which the wrappers of other files' decorators have been run.
    llvm::DenseSet<uint64_t> wrapped;
    /// The variables of other modules that have their values.
    llvm::DenseSet<const Variable *> settled;
    llvm::DenseSet<const Node *> roots;
    llvm::DenseSet<const Scope *> reached;
    llvm::DenseSet<const Scope *> called;
    llvm::DenseSet<const Scope *> stepped;
    llvm::DenseSet<const Scope *> traced;
    std::vector<const Wrapper *> tracers;
    /// Sizes that vary, by their calls. One on the host counts once its tensor goes to the device.
    llvm::DenseMap<const Node *, Note> sizes;
    /// The calls that pad to the longest, and whose result is then padded to a fixed length.
    llvm::DenseSet<const Node *> paddedFurther;
    /// The functions that run with a model, and whether they are traced.
    llvm::MapVector<const Scope *, bool> hooks;
    /// Those that a step may reach.
    llvm::MapVector<const Scope *, bool> suspects;
    /// Those that are kept as values. They are suspects if a step calls a value that is not known.
    llvm::SetVector<const Scope *> escaped;
    bool callsUnknown = false;
    llvm::MapVector<const Node *, KerasObject> kerasObjects;
    llvm::DenseSet<const Scope *> rootsWithStrategy;
  } round;
};

} // namespace tidy::source
