// One function of C++ or Python in a form that both share, and what is certain of each part of it.
//
// The analyses behind the findings guess, from names and from use, so that they miss little. This
// one never does, and it is all that a safe fix may rest on. What it does not know may be anything.
#pragma once

#include "passes/source/certain/ElementTypes.h"
#include "passes/source/ir/Node.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

#include <deque>
#include <string>
#include <vector>

namespace tidy::source {

/// What holds of a value on every run. Of one that may be no tensor, the type and the shape are
/// those that it has if it is one.
struct Certain {
  enum Kind : uint8_t { Anything, Number, Tensor };
  static constexpr unsigned noAxes = 1;

  Kind kind = Anything;
  DTypes types = DTypes::all();
  std::optional<double> constant;
  /// Tensors with the same one have equal shapes, unless it is 0.
  unsigned shape = 0;
  /// C++ has tensors that hold nothing, as Python has `None`.
  bool mayBeUndefined = false;
  /// No two of its elements share their memory.
  bool isDense = false;
  /// Nothing else refers to it, or to its elements.
  bool isSole = false;
  /// It holds zeros and ones, or sums of those.
  bool counts = false;

  static Certain number(DTypes types, std::optional<double> constant = std::nullopt) {
    return {Number, types, constant};
  }

  bool isTensor() const { return kind == Tensor; }
  bool isTensorOf(DTypes allowed) const { return isTensor() && types.isWithin(allowed); }
  bool isWhole() const { return kind == Number && types.isWithin(DTypes::integers()); }
  bool hasNoAxes() const { return shape == noAxes; }
  bool hasShapeOf(const Certain &other) const { return shape != 0 && shape == other.shape; }
};

struct Slot {
  std::string name;
  /// What its type says.
  Certain declared;
  /// Why code that is not in the routine may use it: "is a global". Empty if none can.
  std::string exposure;
  /// Whether its integers wrap as a tensor's do. Python's grow.
  bool wraps = false;
};

/// What running some code may change, other than the variables that it assigns.
enum class Change : uint8_t { None, Elements, Anything };

struct Code {
  /// With each, its children.
  enum Kind : uint8_t {
    Sequence, // statements
    Branch,   // a condition and two arms
    Region,   // parts that run in any order, any number of times
    Assign,   // the value
    Use,      // what the variable is a member of, if anything
    Escape,   // none; from here on, a reference to the variable exists
    Call,     // the operands of a function of torch, or of an operator
    Opaque,   // whatever a value is made from that has no side effect
    Foreign,  // whatever unknown code is given
    Switch,   // none; a mode such as `no_grad` or `autocast` may begin or end here
  };
  /// What a call's name proves: an operator or a method is torch's only if it is used on a tensor.
  enum Form : uint8_t { Function, Method, Operator };

  Kind kind = Opaque;
  StringRef text;
  llvm::SmallVector<Code *, 2> children;
  const Slot *variable = nullptr;
  /// Of a call: its name in torch.toml.
  std::string name;
  Form form = Function;
  bool isInPlace = false;
  /// Of a call: the element type that it is asked for.
  std::optional<DTypes> requested;
  /// Of a read: that it converts to an integer, which throws on NaN.
  bool truncates = false;
  /// Of an assignment: that a new variable begins here.
  bool declares = false;
  /// Of a region: that it may stop an exception.
  bool catches = false;
  /// What the language says of the value, or of the one that is assigned.
  Certain declared;

  // The rest is found by `Routine::analyse`.
  const Code *parent = nullptr;
  /// The places of its first part and of itself in the order of evaluation.
  unsigned first = 0;
  unsigned last = 0;
  Certain value;
  /// Its own, without that of its children.
  Change effect = Change::None;
  /// Whether what takes the value neither changes it nor keeps a way to it.
  bool isOnlyRead = false;
  /// Of a use: whether no code but the routine's own can reach the variable here.
  bool isPrivate = false;
  /// Of a use: what may have switched a mode since the variable got its value; else null.
  const Code *switcher = nullptr;
  /// Of a region: what the variables that it assigns hold when it begins.
  llvm::SmallVector<std::pair<const Slot *, Certain>, 0> atEntry;

  const Code &operator[](size_t index) const { return *children[index]; }
  bool contains(const Code &other) const { return first <= other.last && other.last <= last; }
  bool uses(const Slot *wanted) const { return kind == Use && variable == wanted; }
  /// Unknown code may leave gradients switched off, and at a `yield` so may the caller.
  bool maySwitchMode() const {
    return kind == Switch || (effect == Change::Anything && name != "backward");
  }
  /// A new tensor that no variable holds.
  bool isTemporary() const { return kind != Use && value.isSole; }
};

using CodeTest = llvm::function_ref<bool(const Code &)>;

class Routine {
public:
  Routine();

  // For a front end.
  Code *add(Code::Kind kind, llvm::ArrayRef<Code *> children = {});
  Slot *addSlot(std::string name);
  void setSyntax(const void *syntax, const Code *code) { bySyntax[syntax] = code; }
  void analyse(Code &root);

  /// Unknown code, if that syntax has no part here.
  const Code &codeOf(const void *syntax) const;
  /// The first part that passes, in the order of evaluation; else null.
  const Code *findWithin(const Code &root, CodeTest test) const;
  /// Among what runs after `start`, up to the end of `end`.
  const Code *findBetween(const Code &start, const Code &end, CodeTest test) const;
  /// Among all that can run after `site`, in the later trips of a loop too.
  const Code *findLater(const Code &site, CodeTest test) const;
  const Code &whole() const { return *inOrder.back(); }

private:
  void number(Code &code);
  const Code *find(unsigned first, unsigned last, CodeTest test) const;

  std::deque<Code> codes;
  std::deque<Slot> variables;
  std::vector<const Code *> inOrder;
  llvm::DenseMap<const void *, const Code *> bySyntax;
};

} // namespace tidy::source
