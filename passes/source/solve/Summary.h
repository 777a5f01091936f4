// What the solver finds from the roots of one file. It points into no tree, so it can be stored.
#pragma once

#include "passes/source/link/Program.h"
#include "passes/source/solve/Value.h"

namespace tidy::source {

/// How often code runs.
enum class Frequency : uint8_t {
  Rarely,
  /// It puts batches together, so that it sets the shapes of each step but waits for no device.
  PerBatch,
  PerStep
};

/// A region, with what opens it if the program has it.
struct Enclosure {
  Region region = Region::Inherited;
  Spot opener;
};

/// Why code runs on every step.
struct Reach {
  Frequency frequency = Frequency::Rarely;
  /// The loop or the function that does.
  Spot cause;
  /// The calls that lead from there to the code.
  std::vector<Spot> calls;
  bool trains = false;
  /// Under `jax.jit`, `tf.function` and the like.
  bool isTraced = false;
  /// If it is not known to happen: the function, handler or branch that a step may enter.
  Spot doubt;
  bool isInModel = false;
  /// The function that holds the code, and the region that is open within it.
  Spot function;
  Enclosure own;
  /// If it follows from data: the function that has read or selected that.
  Spot source;
  /// Each region in which the code runs. `spread` works them out.
  std::vector<Enclosure> enclosures;
};

/// A call in a step or in a region, by which regions spread.
struct Entry {
  /// Empty if anything may be the caller.
  Spot caller;
  /// Empty for a model whose class is not known.
  Spot callee;
  /// The region that is open in the caller.
  Enclosure within;
  /// The callee's model is only known to be a part of the caller's.
  bool isGuess = false;
};

/// Something that code does, which a rule may object to.
struct Event {
  enum What : uint8_t {
    // The host waits.
    Read,
    Copy,
    Print,
    TensorIndex,
    HiddenWait,
    Validation,
    NormClip,
    Synchronize,
    // Sizes and paths.
    Branch,
    DataShaped,
    MaskedRead,
    MaskedWrite,
    /// A masked write of one number.
    MaskedFill,
    Sized,
    PadToLongest,
    Growth,
    /// Neuron traces a function with an example whose length is an accident.
    TracedLength,
    // What a compiler or a capture minds.
    /// The name says how: `data`, `move`, `index`, `element` or `module`. The subject is on the
    /// host, and the amount is 1 if that may be a batch.
    Upload,
    /// The name is that of a form, a call, a method or a layer in dynamo.toml.
    Break,
    /// A number is drawn on the host, or a clock is read. The cause says which.
    HostValue,
    /// The subject is a number that differs from step to step, and the device works with it.
    Frozen,
    /// State gets a new tensor, which is made from the old one.
    Rebound,
    /// An optimizer steps. The origin makes it, and the subject sets its learning rate.
    /// The amount is 1 if a scaler steps it.
    Update,
    /// The subject is captured by hand, from this node on.
    Capture,
    /// The name says why: `counter`, `list`, `position`, `length`, `static` or `closure`.
    Recompile,
    // What a target may lack.
    Operator,
    Typed,
    /// `c * a + (1 - c) * b`.
    Blend,
    /// A Keras model or optimizer, in a program with a TPUStrategy.
    OutsideStrategy,
    /// The analysis stops here. The amount is the cause of the gap.
    Unfollowed,
    /// A call of C++ that no unit defines.
    Unlinked,

    // The rest only bear on other findings.
    /// The subject is a branch or a size that follows from this read or selection.
    Decides,
    /// The program cannot do without this read.
    Needed,
    /// The tensor here is on the host, when the subject, a root, is really called.
    OnHost,
    /// The subject steps the optimizer. The origin is the loader, and the place that of its items.
    StepLoop,
    /// A loop of steps takes its batches from this loader.
    Feeds,
    /// An argument that some rule asks about: its text, its amount, and the place of its tensors.
    Argument,
    /// Code near here names a GPU.
    NamesGpu,
  };

  What what = Read;
  Spot node;
  /// The tensor that is read, the condition, or the mask.
  Spot subject;
  /// Of the function or the type.
  std::string name;
  double amount = 0;
  Origin::Cause cause = Origin::None;
  Spot origin;
  Reach reach;
  Framework framework = Framework::None;
  Conditions when = always;
  Place place = Place::Unset;
  /// The root whose parameters were guessed, if the event rests on that guess.
  Spot guess;
  /// Of a loop: whether it tells PyTorch/XLA where a step ends.
  bool endsStep = false;

  bool waits() const { return what <= Synchronize; }
  bool followsData() const { return Origin{cause}.isData(); }
};

/// A call, in a step, whose callee is not known.
struct OpenCall {
  /// Of a method; empty for a call of a value.
  std::string name;
  /// Of a value: what it is called, unless it was taken from a table, and may be any entry.
  std::string hint;
  /// A class that the receiver is known to derive from; else empty.
  std::string base;
  /// The one function that is meant, where a choice was too wide to follow on the spot.
  Spot target;
  unsigned arguments = 0;
  bool givesTensor = false;
  Framework framework = Framework::None;
  Reach reach;
};

struct Root {
  Spot spot;
  std::string what;
};

/// What the solver is asked for: all of a module, or one function as if a step called it.
struct Task {
  uint64_t module = 0;
  Spot function;
  /// The caller's, for a function whose file names none.
  Framework framework = Framework::None;
  auto operator<=>(const Task &) const = default;
};

struct Summary {
  std::vector<Event> events;
  /// For each piece that has an event, what is known of each node.
  std::map<Spot, std::string> guesses;
  std::vector<Root> roots;
  std::vector<OpenCall> openCalls;
  std::vector<Entry> entries;
  std::vector<Spot> forwards;
  /// Functions that run a module or work out a loss: those here that nothing was seen to call, and
  /// those anywhere that were called.
  std::vector<Root> uncalled;
  std::vector<Spot> called;
  /// Whether it turns off the checks that every distribution makes of its parameters.
  bool endsValidation = false;

  /// The hash of each piece that was read, and of each query. While those hold, so does the rest.
  std::vector<std::pair<Spot, uint64_t>> pieces;
  std::vector<uint64_t> queries;
  /// The same goes for the least size of each function that was too large to follow.
  std::vector<std::pair<Spot, uint32_t>> skipped;
};

inline void fields(Archive &a, Enclosure &e) { a(e.region, e.opener); }
inline void fields(Archive &a, Reach &r) {
  a(r.frequency, r.cause, r.calls, r.trains, r.isTraced, r.doubt, r.isInModel, r.function, r.own,
    r.source, r.enclosures);
}
inline void fields(Archive &a, Entry &e) { a(e.caller, e.callee, e.within, e.isGuess); }
inline void fields(Archive &a, Event &e) {
  a(e.what, e.node, e.subject, e.name, e.amount, e.cause, e.origin, e.reach, e.framework, e.when,
    e.place, e.guess, e.endsStep);
}
inline void fields(Archive &a, OpenCall &c) {
  a(c.name, c.hint, c.base, c.target, c.arguments, c.givesTensor, c.framework, c.reach);
}
inline void fields(Archive &a, Root &r) { a(r.spot, r.what); }
inline void fields(Archive &a, Task &t) { a(t.module, t.function, t.framework); }
inline void fields(Archive &a, Summary &s) {
  a(s.events, s.guesses, s.roots, s.openCalls, s.entries, s.forwards, s.uncalled, s.called,
    s.endsValidation, s.pieces, s.queries, s.skipped);
}

struct SolverOptions {
  /// Patterns of functions that run on every step, and of those that do not.
  std::vector<std::string> addedRoots;
  std::vector<std::string> removedRoots;
  /// Multiplies what a call into another file may cost.
  unsigned generosity = 1;
  /// Whether anyone asks about a call of this function of torch, or about this type.
  std::function<bool(StringRef)> asksAboutOperator;
  std::function<bool(StringRef)> asksAboutType;
};

/// In a large project, each file's calls into others would otherwise run most of it again.
inline unsigned generosityFor(size_t files) { return files <= 400 ? 100 : files <= 1600 ? 8 : 1; }

/// It needs a stack of `stackBytes`.
Summary summarise(const Program &program, const SolverOptions &options, Task task);

} // namespace tidy::source
