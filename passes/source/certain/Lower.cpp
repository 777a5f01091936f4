#include "passes/source/certain/Lower.h"

#include "lint/targets/TorchFunctions.h"
#include "passes/source/library/Libraries.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

namespace tidy::source {
namespace {

/// What a type says. An annotation is no such promise.
Certain valueOfType(Declared declared) {
  switch (declared) {
  case Declared::Tensor:
    return {.kind = Certain::Tensor, .mayBeUndefined = true};
  case Declared::Bool:
    return Certain::number(DType::Bool);
  case Declared::Integer:
    return Certain::number(DType::Int64);
  case Declared::Float:
  case Declared::Double:
    return Certain::number(declared == Declared::Float ? DType::Float : DType::Double);
  default:
    return {};
  }
}

Certain valueOfLiteral(const Node &literal) {
  if (isOneOf(literal.word(), {"True", "False"}))
    return Certain::number(DType::Bool, literal.word() == "True");
  const std::optional<double> number = literalNumber(literal);
  if (!number)
    return {};
  if (!literal.word().starts_with_insensitive("0x") &&
      literal.word().find_first_of(".eEn") != StringRef::npos)
    return Certain::number(DType::Double, number);
  return Certain::number(DType::Int64, *number < 0x1p53 ? number : std::nullopt);
}

bool isPath(const Node &node) {
  return !node.has(Resolved) &&
         (node.is(Kind::Name) || (node.is(Kind::Attribute) && isPath(node[0])));
}

class RoutineBuilder {
public:
  RoutineBuilder(const Scope &scope, Routine &routine, NodeTest isNoTensor)
      : scope(scope), unit(*scope.unit), isTyped(unit.language == Language::Cxx), routine(routine),
        isNoTensor(isNoTensor) {}

  Code *lowerBody() {
    Code *body = routine.add(Code::Sequence);
    for (const Node &parameter : isTyped ? ArrayRef<Node>() : scope.parameters()) {
      Code *binding = assign(parameter[0], routine.add(Code::Opaque));
      // A default may be `None` whatever the annotation says.
      if (parameter.word().empty() && !parameter[1].exists())
        applyAnnotation(parameter[0], parameter[2].word(), *binding);
      body->children.push_back(binding);
    }
    body->children.push_back(lower(scope.parent ? (*scope.node)[1] : *scope.node));
    return body;
  }

private:
  Code *lower(const Node &node) {
    const size_t outerGuards = guards.size();
    Code *code = lowerKind(node);
    if (code->text.empty())
      code->text = node.text();
    if (isTyped && node.declared != Declared::Nothing && !node.is(Kind::Function) &&
        (!node.has(Unsure) || node.is(Kind::Number, Kind::Constant) || node.is(Kind::Convert))) {
      const std::optional<double> constant =
          node.has(Unsure) ? std::nullopt : code->declared.constant;
      code->declared = valueOfType(node.declared);
      code->declared.constant =
          node.is(Kind::Number) && !node.has(Unsure) ? literalNumber(node) : constant;
    }
    if (node.exists())
      routine.setSyntax(&node,
                        node.is(Kind::If) && node[3].exists() ? code->children.back() : code);
    // Other tasks run meanwhile.
    if (node.has(Awaited)) {
      code = routine.add(Code::Foreign, code);
      code->text = node.text();
    }
    if (node.is(Kind::Assign, Kind::Statement) || guards.size() == outerGuards)
      return code;
    // Their scope ends here.
    Code *end = switchBy(guards[outerGuards]);
    guards.resize(outerGuards);
    return routine.add(Code::Sequence, {code, end});
  }

  Code *switchBy(StringRef text) {
    Code *code = routine.add(Code::Switch);
    code->text = text;
    return code;
  }

  Code *over(Code::Kind kind, ArrayRef<Node> parts) {
    Code *code = routine.add(kind);
    for (const Node &part : parts)
      code->children.push_back(lower(withoutKeyword(part)));
    return code;
  }

  Code *call(StringRef name, Code::Form form, ArrayRef<Node> operands) {
    Code *code = over(Code::Call, operands);
    code->name = name;
    code->form = form;
    return code;
  }

  Code *constant(const Certain &value) {
    Code *code = routine.add(Code::Opaque);
    code->declared = value;
    return code;
  }

  /// Of a name, or of a chain of attributes.
  const Slot *slotOf(const Node &path) {
    const Variable *named = path.is(Kind::Name) ? unit.variableOf(path) : nullptr;
    const void *owner = path.is(Kind::Name) ? static_cast<const void *>(named) : slotOf(path[0]);
    Slot *&slot = slots[{owner, path.word()}];
    if (slot)
      return slot;
    slot = routine.addSlot((isTyped ? path.word() : path.text()).str());
    slot->wraps = isTyped;
    if (isTyped && !path.has(Unsure))
      slot->declared = valueOfType(path.declared);
    if (!named && !isTyped && path.is(Kind::Attribute))
      slot->exposure = "is an attribute, which other code may use";
    else if (named && (&unit.scopeOf(*named) == &scope || !named->exposure.empty()))
      slot->exposure = named->exposure;
    else
      slot->exposure = "is no local variable, so other code may use it";
    return slot;
  }

  Code *use(const Node &path) {
    Code *code = over(Code::Use, isTyped ? ArrayRef<Node>() : path.children());
    code->variable = slotOf(path);
    // Only a number or a tensor has anything to lose.
    if (path.has(ByReference) && code->variable->exposure.empty() &&
        code->variable->declared.kind != Certain::Anything)
      code->kind = Code::Escape;
    return code;
  }

  void applyAnnotation(const Node &name, StringRef annotation, Code &binding) {
    const auto [root, member] = annotation.trim("\"' ").split('.');
    const Variable *package = scope.lookUp(root);
    if (!package ||
        package->imported.str() + (member.empty() ? "" : "." + member.str()) != "torch.Tensor")
      return;
    // Code that asks what the variable holds does not believe the annotation either.
    if (!findWithin(*scope.node, [&](const Node &test) {
          return (test.is(Kind::Compare) && areSame(test[0], name) && test[1].word() == "None") ||
                 (isOneOf(test.calleeName(), {"isinstance", "is_tensor"}) &&
                  areSame(test[1], name));
        }))
      binding.declared.kind = Certain::Tensor;
  }

  Code *assign(const Node &target, Code *value) {
    if (target.is(Kind::Name) || (isTyped && isPath(target))) {
      if (target.has(ByReference))
        return routine.add(Code::Foreign, {use(target), value});
      Code *code = routine.add(Code::Assign, value);
      code->variable = slotOf(target);
      return code;
    }
    if (target.is(Kind::Subscript) && !target.has(Impure)) {
      Code *write = call("index_put", Code::Operator, target.children());
      write->isInPlace = true;
      write->children.push_back(value);
      return write;
    }
    // Unpacking runs an iterator, and an attribute is shared with other code.
    Code *store = routine.add(Code::Foreign, value);
    for (const Node &item : target.children())
      store->children.push_back(target.is(Kind::Tuple, Kind::List, Kind::Splat)
                                    ? assign(item, routine.add(Code::Opaque))
                                    : lower(item));
    return store;
  }

  /// Whether `a, b = f(a), g(b)` is the same as two assignments.
  static bool isOneByOne(const Node &targets, const Node &values) {
    for (auto [index, name] : llvm::enumerate(targets.children()))
      if (!name.is(Kind::Name) ||
          llvm::any_of(values.children().drop_front(index + 1),
                       [&, &name = name](const Node &later) { return mentions(later, name); }))
        return false;
    return true;
  }

  Code *lowerAssignment(const Node &node) {
    const Node &target = node[0];
    const Node &value = node[1];
    if (!value.exists())
      return routine.add(Code::Opaque);
    if (node.has(Impure) || node.up().is(Kind::With))
      return node.has(Impure) ? over(Code::Foreign, node.children())
                              : assign(target, routine.add(Code::Foreign, lower(value)));
    if (target.is(Kind::Tuple) && value.is(Kind::Tuple) && !value.hasSplat() &&
        target.count == value.count && node.up().is(Kind::Statement) && !isTyped &&
        isOneByOne(target, value)) {
      Code *all = routine.add(Code::Sequence);
      for (const auto &[name, item] : llvm::zip(target.children(), value.children()))
        all->children.push_back(assign(name, lower(item)));
      return all;
    }
    Code *binding = assign(target, lower(value));
    binding->declares = node.has(Declares);
    if (!value.is(Kind::Constant))
      applyAnnotation(target, node[2].word(), *binding);
    return binding;
  }

  Code *lowerStatement(const Node &node) {
    Code *code = routine.add(Code::Sequence);
    for (const Node &part : node.children()) {
      code->children.push_back(lower(part));
      if (part.is(Kind::Assign) && part.has(Guard))
        code->children.push_back(switchBy(guards.emplace_back(part[0].word())));
    }
    return code;
  }

  Code *lowerOperator(const Node &node) {
    // Arithmetic on numbers of C++ is a call only where a tensor of int64 would do the same.
    const bool isOnNumbers = isTyped && llvm::none_of(node.children(), [](const Node &side) {
                               return side.declared == Declared::Tensor;
                             });
    if (nameOfOperator(node).empty() || node.has(Impure) ||
        (isOnNumbers && (node.count != 2 || !isOneOf(node.word(), {"+", "-", "*"}))))
      return over(Code::Opaque, node.children());
    Code *code = call(nameOfOperator(node),
                      isTyped && !isOnNumbers ? Code::Function : Code::Operator, node.children());
    // Unlike Python's, `0.5 - x` is worked out in the type of `x`.
    if (isTyped && !isOnNumbers && node.count == 2 && isOneOf(node.word(), {"-", "/", "%"}) &&
        node[0].declared != Declared::Tensor)
      code->requested = DTypes::all();
    return code;
  }

  Code *lowerUpdate(const Node &node) {
    Code *update = lowerOperator(node);
    if (isTyped && node[0].declared == Declared::Tensor) {
      update->isInPlace = true;
      return update;
    }
    update->isInPlace = !isTyped;
    return node[0].is(Kind::Name) || (isTyped && isPath(node[0]))
               ? assign(node[0], update)
               : routine.add(Code::Foreign, update);
  }

  /// The element type that an argument asks for: none for a device, and any if it is not written
  /// out.
  std::optional<DTypes> typeAskedBy(const Node &given, StringRef keyword) const {
    const std::string path = unit.certainPathOf(given);
    if (StringRef name = path; name.consume_front("torch."))
      if (const std::optional<DType> type = dtypeNamed(name))
        return *type;
    if (given.is(Kind::Call) && given[0].word() == "torch.TensorOptions") {
      std::optional<DTypes> last;
      for (const Node &part : given.children().drop_front())
        if (const std::optional<DTypes> type = typeAskedBy(part, ""))
          last = type;
      return last;
    }
    return keyword == "dtype" || given.declared == Declared::Options ? std::optional(DTypes::all())
                                                                     : std::nullopt;
  }

  Code *lowerBuiltin(const Node &node) {
    const StringRef name = node[0].word();
    if (name == "print" || (name == "len" && !isTyped))
      return call(name, Code::Function, node.children().drop_front());
    if (!isOneOf(name, {"float", "int", "bool"}) || node.count != 2)
      return nullptr;
    if (node[1].is(Kind::String) && name == "float" && isOneOf(node[1].word(), {"inf", "-inf"}))
      return constant(
          Certain::number(DType::Double, node[1].word() == "inf" ? INFINITY : -INFINITY));
    Code *read = call("item", Code::Function, node[1]);
    read->declared = Certain::number(name == "float" ? DType::Double
                                     : name == "int" ? DType::Int64
                                                     : DType::Bool);
    read->truncates = name == "int";
    return read;
  }

  /// Adds the arguments of a function of torch. False if one of them makes it do something else.
  bool addArguments(const Node &node, Code &code) {
    bool isPlain = !node.has(Impure);
    for (const Node &argument : node.children().drop_front()) {
      const StringRef keyword = argument.is(Kind::Keyword) ? argument.word() : "";
      const Node &given = withoutKeyword(argument);
      isPlain &=
          !argument.is(Kind::Splat) &&
          (argument.has(Positional) || !isOneOf(keyword, {"out", "inplace", "requires_grad",
                                                          "layout", "input", "self", "condition"}));
      const std::optional<DTypes> type = typeAskedBy(given, keyword);
      code.requested = type ? type : code.requested;
      const bool isOption = isTyped && (type || isOneOf(keyword, {"options", "device"}));
      if (isOption) {
        // It stands here as a number, which has no say in the result's type or shape.
        code.children.push_back(routine.add(Code::Opaque, lower(given)));
        code.children.back()->declared = Certain::number(DType::Bool);
      } else if (!type || !type->isOne()) {
        code.children.push_back(lower(given));
      }
    }
    return isPlain;
  }

  /// Neither NumPy's arrays nor Python's own types have these methods, so they give a tensor.
  void recogniseMethod(const Node &node, Code &code) {
    const StringRef name = node.calleeName();
    if (const std::optional<DType> type = dtypeNamed(name); type && node.count == 1) {
      code.name = "to";
      code.requested = *type;
    }
    // Libraries of units convert with `to("m")`.
    const bool moves =
        name == "cuda" ||
        (code.name == "to" && (!node[1].is(Kind::String) ||
                               isOneOf(node[1].word().split(':').first, {"cpu", "cuda", "xla"})));
    // A module moves and converts too, and so may an object of a class that the file defines.
    if ((moves || isOneOf(name, {"detach", "clone", "contiguous", "unsqueeze"})) &&
        !isNoTensor(node) && !unit.defines(name))
      code.declared.kind = Certain::Tensor;
  }

  /// A function of a library of C++ that is given only numbers, or that names a device or a type.
  static bool isHarmless(const Node &node) {
    const StringRef path = node[0].word();
    return node[0].is(Kind::Library) && !node.has(Impure) &&
           (isOneOf(path, {"torch.TensorOptions", "torch.device", "max", "min", "std.get"}) ||
            isUnder(path, "math") ||
            (path == "std.generic" &&
             llvm::all_of(node.children().drop_front(), [](const Node &argument) {
               return argument.isDeclaredNumber() ||
                      (argument.is(Kind::List) &&
                       llvm::all_of(argument.children(), std::mem_fn(&Node::isDeclaredNumber)));
             })));
  }

  Code *lowerCall(const Node &node) {
    const Node &callee = node[0];
    const bool isBuiltin = callee.is(Kind::Library) || (callee.is(Kind::Name) && callee.link == 0);
    if (Code *builtin = isBuiltin ? lowerBuiltin(node) : nullptr)
      return builtin;
    if (isHarmless(node))
      return over(Code::Opaque, node.children());
    const std::string path = unit.certainPathOf(callee);
    const std::string function = torchNameOf(path);
    const bool isMethod = path.empty() && callee.is(Kind::Attribute) && !callee.has(Resolved) &&
                          (!isTyped || callee[0].declared == Declared::Tensor);
    if (function.empty() && !isMethod)
      return over(Code::Foreign, node.children());
    const StringRef name = isMethod ? callee.word() : StringRef(function);
    Code *code = isMethod
                     ? call(name.rtrim('_'),
                            isTyped && name != "where" ? Code::Function : Code::Method, callee[0])
                     : call(name.rtrim('_'), Code::Function, {});
    code->isInPlace = name.ends_with("_");
    // A conversion to an unsigned type wraps, where a tensor's would not.
    if (isTyped && isOneOf(name, {"item", "is_nonzero"}) && node.isDeclaredNumber()) {
      code->name = node.has(Unsigned) ? "is_nonzero" : "item";
      code->truncates = node.declared == Declared::Integer;
    }
    // There, `inplace` may be given by its position.
    const bool mayHideInPlace =
        isUnder(path, "torch.nn.functional") && node.argument(1).exists() &&
        (torchFunction(name).has(Trait::Elementwise) || torchFunction(name).has(Trait::Random));
    if (!addArguments(node, *code) || mayHideInPlace || code->children.empty())
      code->kind = Code::Foreign;
    else if (isMethod && !isTyped)
      recogniseMethod(node, *code);
    return code;
  }

  Code *lowerAttribute(const Node &node) {
    if (isOneOf(unit.certainPathOf(node), {"math.inf", "torch.inf"}))
      return constant(Certain::number(DType::Double, INFINITY));
    if (isTyped ? node[0].declared == Declared::Tensor
                : isOneOf(node.word(), {"shape", "ndim", "dtype", "device"}))
      return call("sizes", Code::Operator, node[0]);
    return isPath(node) ? use(node) : over(Code::Opaque, node.children());
  }

  /// The iterator is unknown code, which runs before each trip.
  Code *lowerFor(const Node &loop) {
    Code *next = assign(loop[0], over(Code::Foreign, loop[1]));
    next->declares = isTyped;
    return routine.add(Code::Region,
                       {routine.add(Code::Sequence, {next, lower(loop[2])}), lower(loop[3])});
  }

  Code *lowerWith(const Node &node) {
    Code *code = over(Code::Sequence, node.children());
    code->children.push_back(switchBy(node[0].text()));
    if (llvm::all_of(node.children().drop_back(), [&](const Node &item) {
          const Node &manager = item.is(Kind::Assign) ? item[1] : item;
          return manager.is(Kind::Call) && (isUnder(unit.certainPathOf(manager[0]), "torch") ||
                                            (manager[0].link == 0 && manager[0].text() == "open"));
        }))
      return code;
    // Any other context manager may swallow an exception.
    Code *region = routine.add(Code::Region, {code, routine.add(Code::Foreign)});
    region->catches = true;
    return region;
  }

  Code *lowerRegion(const Node &node) {
    Code *region = routine.add(Code::Region);
    region->catches = node.is(Kind::Try);
    // A `switch` may start at any of its labels, and fall through to the next.
    for (const Node &part : node.children())
      region->children.push_back(routine.add(Code::Sequence, lower(part)));
    return region;
  }

  Code *lowerKind(const Node &node) {
    switch (node.kind) {
    case Kind::Name:
      return isPath(node) ? use(node) : routine.add(Code::Opaque);
    case Kind::Number:
    case Kind::Constant:
      return constant(valueOfLiteral(node));
    case Kind::String:
      return isTyped ? routine.add(Code::Opaque) : call("print", Code::Function, node.children());
    case Kind::Attribute:
      return lowerAttribute(node);
    case Kind::Subscript:
      if (node.has(Impure))
        return over(Code::Foreign, node.children());
      // A batch that is a dict may have been moved like a tensor.
      return node[1].is(Kind::String) || (isTyped && node[0].declared != Declared::Tensor)
                 ? over(Code::Opaque, node.children())
                 : call("index", Code::Operator, node.children());
    case Kind::Call:
      return lowerCall(node);
    case Kind::Binary:
    case Kind::Unary:
    case Kind::Compare:
      return isTyped && node.word() == "is not" && node[0].declared == Declared::Tensor
                 ? call("defined", Code::Function, node[0])
                 : lowerOperator(node);
    case Kind::Not:
      return isTyped ? over(Code::Opaque, node.children())
                     : call("is_nonzero", Code::Function, node.children());
    case Kind::Boolean:
      return routine.add(Code::Opaque,
                         routine.add(Code::Branch, {over(Code::Opaque, node[0]), lower(node[1]),
                                                    routine.add(Code::Opaque)}));
    case Kind::Conditional:
      return over(Code::Branch, node.children());
    case Kind::If: {
      Code *first = node[3].exists() ? over(Code::Sequence, node[3].children()) : nullptr;
      Code *branch = routine.add(Code::Branch, {lower(node[0]), lower(node[1]), lower(node[2])});
      return first ? routine.add(Code::Sequence, {first, branch}) : branch;
    }
    case Kind::Assert:
      return isTyped ? routine.add(Code::Branch, {lower(node[0]), routine.add(Code::Opaque),
                                                  routine.add(Code::Opaque)})
                     : over(Code::Opaque, node.children());
    case Kind::Assign:
      return lowerAssignment(node);
    case Kind::AugAssign:
      return lowerUpdate(node);
    case Kind::Block:
      return over(Code::Sequence, node.children());
    case Kind::Statement:
      return lowerStatement(node);
    case Kind::For:
      return lowerFor(node);
    case Kind::With:
      return lowerWith(node);
    case Kind::While:
    case Kind::Switch:
    case Kind::Case:
    case Kind::Try:
    case Kind::Handler:
    case Kind::Delete:
    case Kind::Comprehension:
      return lowerRegion(node);
    case Kind::Function:
      return routine.add(isTyped ? Code::Opaque : Code::Foreign);
    case Kind::Class:
    case Kind::Import:
      return routine.add(Code::Foreign);
    case Kind::ForClause:
    case Kind::Yield:
    case Kind::Splat:
      return over(Code::Foreign, node.children());
    default:
      return over(node.has(Impure) || (node.is(Kind::Convert) && node.has(Unsure)) ? Code::Foreign
                                                                                   : Code::Opaque,
                  node.children());
    }
  }

  const Scope &scope;
  const Unit &unit;
  const bool isTyped;
  Routine &routine;
  NodeTest isNoTensor;
  /// By the variable, or by the slot of which each is a member.
  std::map<std::pair<const void *, StringRef>, Slot *> slots;
  /// Those that are in scope.
  SmallVector<StringRef> guards;
};

} // namespace

StringRef nameOfOperator(const Node &node) {
  if (node.is(Kind::Unary))
    return node.word() == "-" ? "neg" : node.word() == "~" ? "bitwise_not" : "";
  return llvm::StringSwitch<StringRef>(node.count == 2 ? node.word() : "")
      .Case("+", "add")
      .Case("-", "sub")
      .Case("*", "mul")
      .Case("/", "div")
      .Case("//", "floor_divide")
      .Case("%", "remainder")
      .Case("**", "pow")
      .Case("@", "matmul")
      .Case("&", "bitwise_and")
      .Case("|", "bitwise_or")
      .Case("^", "bitwise_xor")
      .Case("<", "lt")
      .Case("<=", "le")
      .Case(">", "gt")
      .Case(">=", "ge")
      .Case("==", "eq")
      .Case("!=", "ne")
      .Default("");
}

std::unique_ptr<Routine> routineOf(const Scope &scope, NodeTest isNoTensor) {
  auto routine = std::make_unique<Routine>();
  routine->analyse(*RoutineBuilder(scope, *routine, isNoTensor).lowerBody());
  return routine;
}

} // namespace tidy::source
