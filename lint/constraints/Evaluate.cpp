// Three-valued evaluation. A number is a range, so that a bound can settle a comparison.

#include "lint/constraints/Expression.h"
#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace tidy::limits {
namespace {

using Values = llvm::SmallVector<Value, 8>;
constexpr double infinity = std::numeric_limits<double>::infinity();

Truth negated(Truth truth) { return static_cast<Truth>(2 - static_cast<int>(truth)); }

Truth truthOf(const Value &value, IfAbsent ifAbsent) {
  switch (value.kind) {
  case Value::Absent:
    return ifAbsent == IfAbsent::Holds ? Truth::True : Truth::False;
  case Value::Unknown:
    return Truth::Unknown;
  case Value::Text:
    return value.text.empty() ? Truth::False : Truth::True;
  case Value::Number:
    return value.low > 0 || value.high < 0 ? Truth::True
           : value.isExact()               ? Truth::False
                                           : Truth::Unknown;
  case Value::List:
    break;
  }
  Truth all = Truth::True;
  for (const Value &item : value.items)
    all = std::min(all, truthOf(item, ifAbsent));
  return all;
}

Value spanning(std::initializer_list<double> ends) {
  return llvm::any_of(ends, [](double end) { return std::isnan(end); })
             ? Value::between(-infinity, infinity)
             : Value::between(std::min(ends), std::max(ends));
}

Value floorOf(const Value &x) { return Value::between(std::floor(x.low), std::floor(x.high)); }

Value quotientOf(const Value &a, const Value &b) {
  if (b.low <= 0 && b.high >= 0)
    return Value::unknown();
  return spanning({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
}

Value remainderOf(const Value &a, const Value &b) {
  if (a.isExact() && b.isExact() && b.low != 0)
    return Value::number(a.low - b.low * std::floor(a.low / b.low));
  return b.low > 0 ? Value::between(0, b.high) : Value::unknown();
}

Value productOf(const Value &a, const Value &b) {
  // An infinite end stands for "no bound", so 0 times it is 0.
  auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  return spanning(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
}

Truth equality(const Value &a, const Value &b) {
  if (a.kind != b.kind)
    return Truth::False;
  if (a.kind == Value::Text)
    return a.text == b.text ? Truth::True : Truth::False;
  if (a.high < b.low || b.high < a.low)
    return Truth::False;
  const bool isSameFormula = !a.text.empty() && a.text == b.text;
  return isSameFormula || (a.isExact() && b.isExact()) ? Truth::True : Truth::Unknown;
}

Truth atMost(const Value &a, const Value &b) {
  if (a.high <= b.low || equality(a, b) == Truth::True)
    return Truth::True;
  return a.low > b.high ? Truth::False : Truth::Unknown;
}

/// For two values that are neither lists nor absent.
Value combineScalars(Term::Kind kind, const Value &a, const Value &b) {
  if (a.kind == Value::Unknown || b.kind == Value::Unknown)
    return Value::unknown();
  if (kind == Term::Equal || kind == Term::Unequal)
    return Value::condition(kind == Term::Equal ? equality(a, b) : negated(equality(a, b)));
  if (a.kind != Value::Number || b.kind != Value::Number)
    return Value::unknown();
  switch (kind) {
  case Term::Add:
    return spanning({a.low + b.low, a.high + b.high});
  case Term::Subtract:
    return spanning({a.low - b.high, a.high - b.low});
  case Term::Multiply:
    return productOf(a, b);
  case Term::Divide:
    return quotientOf(a, b);
  case Term::FloorDivide: {
    const Value quotient = quotientOf(a, b);
    return quotient.kind == Value::Number ? floorOf(quotient) : quotient;
  }
  case Term::Modulo:
    return remainderOf(a, b);
  case Term::Less:
    return Value::condition(negated(atMost(b, a)));
  case Term::AtMost:
    return Value::condition(atMost(a, b));
  case Term::Min:
    return Value::between(std::min(a.low, b.low), std::min(a.high, b.high));
  default:
    return Value::between(std::max(a.low, b.low), std::max(a.high, b.high));
  }
}

void flatten(const Value &value, Values &leaves) {
  if (value.kind != Value::List && value.kind != Value::Absent)
    leaves.push_back(value);
  for (const Value &item : value.items)
    flatten(item, leaves);
}

bool isList(const Value &value) { return value.kind == Value::List; }

class Evaluator {
public:
  explicit Evaluator(Subject &subject) : subject(subject) {}

  Truth decide(const Term &term, IfAbsent ifAbsent) {
    return truthOf(evaluate(term, ifAbsent), ifAbsent);
  }

  Value evaluate(const Term &term, IfAbsent ifAbsent) {
    auto operand = [&](size_t index) { return evaluate(*term.operands[index], ifAbsent); };
    switch (term.kind) {
    case Term::Literal:
      return term.literal;
    case Term::Ask:
      return subject.ask(term.query, term.name);
    case Term::List:
      return mapped(llvm::seq(term.operands.size()), operand);
    case Term::Index:
      return itemAt(operand(0), operand(1));
    case Term::Dim:
      return sizeAt(operand(0), operand(1));
    case Term::Slice:
      return slice(operand(0), operand(1), operand(2));
    case Term::In:
    case Term::NotIn:
      return membership(operand(0), operand(1), term.kind == Term::NotIn);
    case Term::Not:
      return Value::condition(negated(decide(
          *term.operands[0], ifAbsent == IfAbsent::Holds ? IfAbsent::Fails : IfAbsent::Holds)));
    case Term::And:
    case Term::Or:
      return Value::condition(join(term, ifAbsent));
    case Term::Choose:
      return choose(term, ifAbsent);
    default:
      return term.kind >= Term::Len ? call(term.kind, operand(0), ifAbsent)
                                    : combine(term.kind, operand(0), operand(1));
    }
  }

private:
  template <typename Range, typename Function>
  Value mapped(const Range &range, Function function) {
    return Value::list(llvm::map_to_vector<8>(range, function), subject.arena);
  }

  Truth join(const Term &term, IfAbsent ifAbsent) {
    const Truth decisive = term.kind == Term::And ? Truth::False : Truth::True;
    Truth result = negated(decisive);
    for (const Term *part : term.operands) {
      const Truth truth = decide(*part, ifAbsent);
      if (truth == decisive)
        return truth;
      result = truth == Truth::Unknown ? truth : result;
    }
    return result;
  }

  Value choose(const Term &term, IfAbsent ifAbsent) {
    const Value condition = evaluate(*term.operands[0], IfAbsent::Fails);
    if (condition.kind == Value::Absent)
      return condition;
    if (const Truth truth = truthOf(condition, IfAbsent::Fails); truth != Truth::Unknown)
      return evaluate(*term.operands[truth == Truth::True ? 1 : 2], ifAbsent);
    const Value a = evaluate(*term.operands[1], ifAbsent);
    const Value b = evaluate(*term.operands[2], ifAbsent);
    return a.kind == Value::Number && b.kind == Value::Number
               ? spanning({a.low, a.high, b.low, b.high})
               : Value::unknown();
  }

  /// Bounds the work: lists nest by broadcasting, so a short expression could make huge ones.
  bool isExhausted() { return ++steps > 100'000; }

  Value combine(Term::Kind kind, const Value &a, const Value &b) {
    if (a.kind == Value::Absent || b.kind == Value::Absent)
      return {};
    if (isExhausted())
      return Value::unknown();
    if (!isList(a) && !isList(b))
      return combineScalars(kind, a, b);
    if (isList(a) && isList(b) && a.items.size() != b.items.size())
      return kind == Term::Equal || kind == Term::Unequal ? Value::condition(kind == Term::Unequal)
                                                          : Value::unknown();
    if (a.kind == Value::Unknown || b.kind == Value::Unknown)
      return Value::unknown();
    // Two lists differ if any element does, as in Python.
    if (kind == Term::Unequal && isList(a) && isList(b))
      return Value::condition(negated(truthOf(combine(Term::Equal, a, b), IfAbsent::Holds)));
    return mapped(llvm::seq((isList(a) ? a : b).items.size()), [&](size_t index) {
      return combine(kind, isList(a) ? a.items[index] : a, isList(b) ? b.items[index] : b);
    });
  }

  Value membership(const Value &item, const Value &choices, bool isNegated) {
    if (item.kind == Value::Absent || choices.kind == Value::Absent)
      return {};
    // A list is looked for whole among lists, and by its elements otherwise.
    if (isList(item) && llvm::none_of(choices.items, isList))
      return mapped(item.items,
                    [&](const Value &each) { return membership(each, choices, isNegated); });
    Truth found = Truth::False;
    for (const Value &choice : isList(choices) ? choices.items : llvm::ArrayRef(choices))
      found = std::max(found, truthOf(combine(Term::Equal, item, choice), IfAbsent::Fails));
    return Value::condition(isNegated ? negated(found) : found);
  }

  static Value itemAt(const Value &list, const Value &index) {
    if (list.kind == Value::Absent || index.kind == Value::Absent)
      return {};
    if (!isList(list) || !index.isExact())
      return Value::unknown();
    const auto size = static_cast<double>(list.items.size());
    const double place = index.low < 0 ? index.low + size : index.low;
    return place >= 0 && place < size ? list.items[static_cast<size_t>(place)] : Value();
  }

  Value sizeAt(const Value &shape, const Value &axis) {
    if (isList(axis))
      return mapped(axis.items, [&](const Value &each) { return sizeAt(shape, each); });
    if (llvm::any_of(shape.items, [](const Value &item) { return item.kind != Value::Number; }))
      return mapped(shape.items, [&](const Value &each) { return itemAt(each, axis); });
    return itemAt(shape, axis);
  }

  static Value slice(Value list, const Value &start, const Value &end) {
    if (llvm::is_contained({list.kind, start.kind, end.kind}, Value::Absent))
      return {};
    if (!isList(list) || !start.isExact() || !end.isExact())
      return Value::unknown();
    auto place = [size = static_cast<double>(list.items.size())](double index) {
      return static_cast<size_t>(std::clamp(index < 0 ? index + size : index, 0.0, size));
    };
    list.items = list.items.take_front(place(end.low))
                     .drop_front(std::min(place(start.low), place(end.low)));
    return list;
  }

  Value call(Term::Kind kind, const Value &argument, IfAbsent ifAbsent) {
    if (argument.kind == Value::Absent || argument.kind == Value::Unknown)
      return argument;
    if (kind == Term::Len)
      return Value::number(isList(argument) ? static_cast<double>(argument.items.size()) : 1);
    if (kind == Term::Lower)
      return argument.kind == Value::Text
                 ? Value::string(llvm::StringRef(argument.text.lower()).copy(subject.arena))
                 : Value::unknown();
    if (kind == Term::All)
      return Value::condition(truthOf(argument, ifAbsent));
    if (kind == Term::Abs || kind == Term::Floor)
      return applyToEach(kind, argument);

    Values leaves;
    flatten(argument, leaves);
    if (kind == Term::Any) {
      Truth any = Truth::False;
      for (const Value &leaf : leaves)
        any = std::max(any, truthOf(leaf, ifAbsent));
      return Value::condition(any);
    }
    if (leaves.empty())
      return kind == Term::Sum || kind == Term::Prod ? Value::condition(kind == Term::Prod)
                                                     : Value();
    const Term::Kind step = kind == Term::Sum    ? Term::Add
                            : kind == Term::Prod ? Term::Multiply
                                                 : kind;
    Value result = leaves.front();
    for (const Value &leaf : llvm::drop_begin(leaves))
      result = combineScalars(step, result, leaf);
    return result;
  }

  Value applyToEach(Term::Kind kind, const Value &x) {
    if (isList(x))
      return mapped(x.items, [&](const Value &item) { return applyToEach(kind, item); });
    if (x.kind != Value::Number)
      return x.kind == Value::Absent ? x : Value::unknown();
    return kind == Term::Floor
               ? floorOf(x)
               : Value::between(std::max({x.low, -x.high, 0.0}), std::max(-x.low, x.high));
  }

  Subject &subject;
  size_t steps = 0;
};

} // namespace

std::string Value::str() const {
  constexpr size_t maxShown = 8;
  if (kind == Text)
    return text.str();
  if (kind == List)
    return fmt::format(
        "[{}{}]",
        llvm::join(llvm::map_range(items.take_front(maxShown), std::mem_fn(&Value::str)), ", "),
        items.size() > maxShown ? ", ..." : "");
  if (kind != Number)
    return kind == Absent ? "absent" : "not known";
  if (isExact())
    return fmt::format("{}", low);
  if (!text.empty())
    return text.str();
  return std::isfinite(high) && std::isfinite(low) ? fmt::format("{} to {}", low, high)
                                                   : "not known";
}

Value evaluate(const Term &term, Subject &subject, IfAbsent ifAbsent) {
  return Evaluator(subject).evaluate(term, ifAbsent);
}

Truth decide(const Term &term, Subject &subject, IfAbsent ifAbsent) {
  return Evaluator(subject).decide(term, ifAbsent);
}

} // namespace tidy::limits
