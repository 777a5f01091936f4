#include "passes/graph/support/NodeSubject.h"

#include "passes/graph/support/AtenSupport.h"

#include "llvm/ADT/SetVector.h"

#include <bit>

namespace tidy {
namespace {

using limits::Query;
using limits::Truth;
using Answer = limits::Value;

/// More would be weights, which no limit is about.
constexpr int64_t maxAskedElements = 4096;
constexpr unsigned maxReadersInKey = 8;

/// So that a float32 equals the decimal that it was written as.
Answer fromSingle(float number) {
  return Answer::number(std::strtod(fmt::format("{}", number).c_str(), nullptr));
}

bool isStored(mlir::Value value) {
  auto producer = value.getDefiningOp<ir::NodeOp>();
  return producer ? producer.is("Constant")
                  : isa_and_present<ir::ConstantOp>(value.getDefiningOp());
}

/// A rewrite names its results last, so only a further output can be left out by having no name.
bool isLeftOut(mlir::Value value) {
  auto result = dyn_cast<mlir::OpResult>(value);
  return result && result.use_empty() && result.getOwner()->getNumResults() > 1 &&
         ir::nameOf(value).empty();
}

/// What a subgraph gives goes to the node that holds it.
mlir::Operation *readerAt(mlir::Operation *user) {
  return isa<ir::YieldOp>(user) ? user->getParentOp()->getParentOp() : user;
}

Truth constancyOf(const Fact &fact) {
  if (fact.dependence.isConstant())
    return Truth::True;
  // What an operator with no rule makes of constants may be constant too.
  return fact.dependence.onData || fact.dependence.causes.find(Cause::InputSize) ||
                 fact.dependence.causes.find(Cause::Data)
             ? Truth::False
             : Truth::Unknown;
}

/// Whether constants and sizes alone give the values.
Truth independenceOf(const Fact &fact) {
  return fact.dependence.followsData()                ? Truth::False
         : fact.dependence.causes.find(Cause::NoRule) ? Truth::Unknown
                                                      : Truth::True;
}

/// The values that a subgraph reads from outside.
llvm::SetVector<mlir::Value> capturedBy(ir::GraphOp body) {
  llvm::SetVector<mlir::Value> values;
  body->walk([&](mlir::Operation *op) {
    for (mlir::Value value : op->getOperands())
      if (!body->isAncestor(value.getParentBlock()->getParentOp()) && !ir::isAbsent(value))
        values.insert(value);
  });
  return values;
}

bool forwardsAnInput(ir::GraphOp body) {
  return llvm::any_of(body.getYielded(), [&](mlir::Value value) {
    return llvm::is_contained(body.getArguments(), value);
  });
}

bool isTyped(ir::GraphOp body) {
  return llvm::all_of(body.getBody()->getArgumentTypes(), [](mlir::Type type) {
    auto tensor = dyn_cast<ir::TensorType>(type);
    return tensor && tensor.getElementCode() != 0;
  });
}

} // namespace

bool hasDeclaredSizes(mlir::Value value) {
  auto tensor = dyn_cast<ir::TensorType>(value.getType());
  return tensor && tensor.getDims() && llvm::all_of(tensor.getDims(), [](mlir::Attribute size) {
           auto number = dyn_cast<mlir::IntegerAttr>(size);
           return number && number.getInt() >= 0;
         });
}

NodeSubject::NodeSubject(const ShapeAnalysis &analysis, ir::NodeOp node)
    : node(node), type(onnxTwinOf(node).empty() ? node.getQualifiedType() : onnxTwinOf(node).str()),
      schema(analysis.isAten ? findSchema("", type, newestRuntimeOpset)
                             : findSchema(node.getCanonicalDomain(), node.getOpType(),
                                          node.getOpsetAttr().getInt())),
      analysis(analysis) {}

std::optional<NodeSubject::Operands> NodeSubject::resolve(llvm::StringRef name) const {
  if (name.contains('.'))
    return resolvePath(name);
  Operands found;
  auto add = [&](mlir::ValueRange values, size_t first, bool isSeveral) {
    found.isSeveral = isSeveral;
    for (size_t index = first; index < values.size() && (isSeveral || index == first); ++index)
      if (analysis.factOf(values[index]) && !isLeftOut(values[index]))
        found.values.push_back(values[index]);
    return found;
  };
  if (name == "operands") {
    add(node.getInputs(), 0, true);
    return add(node.getOutputs(), 0, true);
  }
  if (name == "inputs")
    return add(node.getInputs(), 0, true);
  if (name == "outputs")
    return add(node.getOutputs(), 0, true);
  if (ir::GraphOp body =
          name == bodyCondition && node.is("Loop") ? node.findSubgraph("body") : nullptr)
    return add(body.getYielded(), 0, false);
  if (schema) {
    for (auto [index, formal] : llvm::enumerate(schema->inputs))
      if (name == llvm::StringRef(formal.name))
        return add(node.getInputs(), index,
                   index + 1 == schema->inputs.size() && schema->maxInputs > index + 1);
    for (auto [index, formal] : llvm::enumerate(schema->outputs))
      if (name == llvm::StringRef(formal.name))
        return add(node.getOutputs(), index,
                   index + 1 == schema->outputs.size() && schema->maxOutputs > index + 1);
  }
  const bool isInput = name.consume_front("in");
  if (size_t index = 0; (isInput || name.consume_front("out")) && !name.getAsInteger(10, index))
    return isInput ? add(node.getInputs(), index, false) : add(node.getOutputs(), index, false);
  return std::nullopt;
}

std::optional<NodeSubject::Operands> NodeSubject::resolvePath(llvm::StringRef path) const {
  hasLookedFurther = true;
  const auto [start, step] = path.rsplit('.');
  const Operands from = resolve(start).value_or(Operands());
  const bool goesOn = step.starts_with("out");
  Operands found{.isSeveral = from.isSeveral || goesOn};
  auto addFrom = [&](mlir::Operation *op) {
    if (auto other = dyn_cast_if_present<ir::NodeOp>(op))
      found.values.append(NodeSubject(analysis, other).operandsNamed(step));
  };
  for (mlir::Value value : from.values)
    if (goesOn)
      llvm::for_each(value.getUsers(), addFrom);
    else
      addFrom(value.getDefiningOp());
  return found;
}

Answer NodeSubject::attributeOfProducer(llvm::StringRef path) {
  hasLookedFurther = true;
  const auto [operand, name] = path.rsplit('.');
  const Operands from = resolve(operand).value_or(Operands());
  llvm::SmallVector<Answer> answers;
  for (mlir::Value value : from.values)
    if (auto producer = value.getDefiningOp<ir::NodeOp>()) {
      NodeSubject other(analysis, producer);
      Answer &answer = answers.emplace_back(other.attribute(name));
      answer.items = answer.items.copy(arena);
    }
  return from.isSeveral    ? Answer::list(answers, arena)
         : answers.empty() ? Answer()
                           : answers.front();
}

llvm::SmallVector<mlir::Value, 4> NodeSubject::operandsNamed(llvm::StringRef name) const {
  return resolve(name).value_or(Operands()).values;
}

Answer NodeSubject::ask(Query query, llvm::StringRef name) {
  if (query == Query::Op)
    return Answer::string(type);
  if (query == Query::Version || query == Query::Opset)
    return Answer::number(query == Query::Version ? version() : node.getOpsetAttr().getInt());
  if (query == Query::Attr)
    return name.contains('.') ? attributeOfProducer(name) : attribute(name);
  if (query == Query::Captured || query == Query::Typed || query == Query::Forwards)
    return askOfSubgraph(query, node.findSubgraph(name));
  if (focus)
    return askOfOperand(query, focus);

  const std::optional<Operands> operands = resolve(name);
  if (!operands)
    return askOfAttribute(query, name);
  if (query == Query::Has || (query == Query::Used && operands->values.empty()))
    return Answer::condition(!operands->values.empty());
  if (!operands->isSeveral)
    return operands->values.empty() ? Answer() : askOfOperand(query, operands->values.front());
  return Answer::list(llvm::map_to_vector<4>(operands->values,
                                             [&](mlir::Value v) { return askOfOperand(query, v); }),
                      arena);
}

Answer NodeSubject::askOfSubgraph(Query query, ir::GraphOp body) {
  if (!body)
    return {};
  if (query != Query::Captured)
    return Answer::condition(query == Query::Typed ? isTyped(body) : forwardsAnInput(body));
  llvm::SmallVector<Answer> producers;
  for (mlir::Value value : capturedBy(body))
    if (analysis.factOf(value))
      producers.push_back(askOfOperand(Query::Producer, value));
  return Answer::list(producers, arena);
}

Answer NodeSubject::askOfAttribute(Query query, llvm::StringRef name) {
  const bool isSet = static_cast<bool>(findAttribute(name));
  switch (query) {
  case Query::Has:
    return Answer::condition(isSet);
  case Query::Used:
    return Answer::condition(false);
  case Query::Constant:
  case Query::Sized:
  case Query::Stored:
    return isSet ? Answer::condition(true) : Answer();
  case Query::Value: {
    // TopK's `k` became the input `K`.
    const Answer value = attribute(isSet ? name : llvm::StringRef(name.lower()));
    return value.kind == Answer::Number ? Answer::list(value, arena) : value;
  }
  default:
    return {};
  }
}

Answer NodeSubject::askOfOperand(Query query, mlir::Value operand) {
  constexpr std::array<llvm::StringRef, 4> kindNames = {"tensor", "sequence", "map", "sequence"};
  const Fact &fact = *analysis.factOf(operand);
  switch (query) {
  case Query::DType:
    return fact.dtype == DType::Unknown ? Answer::unknown() : Answer::string(nameOf(fact.dtype));
  case Query::Kind:
    return Answer::string(fact.present ? "optional" : kindNames[fact.kind]);
  case Query::Used:
    return Answer::condition(!operand.use_empty());
  case Query::Constant:
    return Answer::condition(constancyOf(fact));
  case Query::Sized:
    return Answer::condition(independenceOf(fact));
  case Query::Stored:
    return Answer::condition(isStored(operand));
  case Query::Declared:
    return Answer::condition(hasDeclaredSizes(operand));
  case Query::Static:
    return Answer::condition(fact.shape && constantsOf(*fact.shape));
  case Query::Producer:
    if (isStored(operand))
      return Answer::string("initializer");
    if (auto producer = operand.getDefiningOp<ir::NodeOp>())
      return textOf(producer.getQualifiedType());
    return Answer::string("input");
  case Query::Consumers:
    return Answer::list(llvm::map_to_vector<4>(operand.getUsers(),
                                               [&](mlir::Operation *user) {
                                                 auto reader = dyn_cast<ir::NodeOp>(readerAt(user));
                                                 return textOf(reader ? reader.getQualifiedType()
                                                                      : "output");
                                               }),
                        arena);
  default:
    break;
  }
  if (fact.kind != Fact::Tensor)
    return {};
  if (!fact.shape)
    return Answer::unknown();
  switch (query) {
  case Query::Rank:
    return Answer::number(fact.shape->size());
  case Query::Count:
    return sizeOf(product(*fact.shape));
  case Query::Value:
    return elementsOf(fact);
  default:
    return Answer::list(
        llvm::map_to_vector<6>(*fact.shape, [&](Expr size) { return sizeOf(size); }), arena);
  }
}

Answer NodeSubject::textOf(llvm::StringRef text) { return Answer::string(text.copy(arena)); }

Answer NodeSubject::sizeOf(Expr size) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!size.isValid())
    return Answer::between(0, infinity);
  if (size.isConstant())
    return Answer::number(size.offset);
  const Interval range = rangeOf(size);
  Answer answer = Answer::between(range.low == INT64_MIN ? -infinity : range.low,
                                  range.high == INT64_MAX ? infinity : range.high);
  if (analysis.symbols.isExpressible(size))
    answer.text = textOf(size.str()).text;
  return answer;
}

Answer NodeSubject::elementsOf(const Fact &fact) {
  const std::optional<int64_t> count = fact.count();
  if (!count || *count > maxAskedElements)
    return Answer::unknown();
  llvm::SmallVector<Answer, 8> elements;
  for (int64_t index = 0; index < *count; ++index) {
    const Scalar element =
        fact.values && fact.values->size() > 1 ? (*fact.values)[index] : fact.uniform();
    const std::optional<double> number = element.number();
    elements.push_back(number && fact.dtype == DType::Float32
                           ? fromSingle(static_cast<float>(*number))
                       : number                      ? Answer::number(*number)
                       : element.integer().isValid() ? sizeOf(element.integer())
                                                     : Answer::unknown());
  }
  return Answer::list(elements, arena);
}

ir::NodeAttr NodeSubject::findAttribute(llvm::StringRef name) const {
  return analysis.isAten ? findTwinAttribute(node, name) : node.findAttr(name);
}

Answer NodeSubject::attribute(llvm::StringRef name) {
  // `AttributeProto.AttributeType`.
  constexpr int32_t floatKind = 1;
  constexpr int32_t intKind = 2;
  constexpr int32_t stringKind = 3;
  const ir::NodeAttr found = findAttribute(name);
  if (!found) {
    for (const AttributeSchema &known :
         schema ? schema->attributes : llvm::ArrayRef<AttributeSchema>())
      if (name == llvm::StringRef(known.name) && !known.literal.empty())
        return limits::parsed(known.literal).literal;
    return {};
  }
  const mlir::Attribute value = found.getValue();
  auto listOf = [&](const auto &range, auto convert) {
    return Answer::list(llvm::map_to_vector<8>(range, convert), arena);
  };
  auto textIn = [](mlir::Attribute item) {
    auto text = dyn_cast<mlir::StringAttr>(item);
    return text ? Answer::string(text) : Answer::unknown();
  };
  // An encoder may leave out a value that is zero or empty.
  if (!value)
    return found.getKind() == floatKind || found.getKind() == intKind ? Answer::number(0)
           : found.getKind() == stringKind                            ? Answer::string("")
                                                                      : Answer::unknown();
  if (auto integer = dyn_cast<mlir::IntegerAttr>(value))
    return found.getKind() == ir::graphAttributeKind ? Answer::unknown()
                                                     : Answer::number(integer.getInt());
  if (auto real = dyn_cast<mlir::FloatAttr>(value))
    return fromSingle(static_cast<float>(real.getValueAsDouble()));
  if (auto integers = dyn_cast<mlir::DenseI64ArrayAttr>(value))
    return listOf(integers.asArrayRef(), [](int64_t item) { return Answer::number(item); });
  if (auto reals = dyn_cast<mlir::DenseF32ArrayAttr>(value))
    return listOf(reals.asArrayRef(), fromSingle);
  if (auto texts = dyn_cast<mlir::ArrayAttr>(value))
    return listOf(texts, textIn);
  return textIn(value);
}

OperatorVerdict NodeSubject::verdictOn(const Stack &stack) {
  const Fact *input = node.getNumOperands() > 0 ? analysis.factOf(node.getOperand(0)) : nullptr;
  auto attributeText = [&](llvm::StringRef name) {
    const Answer value = attribute(name);
    return value.kind == Answer::Absent ? std::nullopt : std::optional(value.str());
  };
  return stack.judge(
      {type, schema && schema->domain.empty(),
       input && input->shape ? std::optional(std::ssize(*input->shape)) : std::nullopt,
       attributeText});
}

void NodeSubject::appendKey(const ShapeAnalysis &analysis, ir::NodeOp node,
                            llvm::SmallVectorImpl<uint64_t> &key) {
  auto addAttribute = [&](mlir::Attribute attribute) {
    key.push_back(std::bit_cast<uintptr_t>(attribute.getAsOpaquePointer()));
  };
  auto addOperator = [&](mlir::Operation *op) {
    auto other = dyn_cast_if_present<ir::NodeOp>(op);
    addAttribute(other ? other.getOpTypeAttr() : nullptr);
    addAttribute(other ? other.getDomainAttr() : nullptr);
  };
  auto addExpr = [&](Expr expr) {
    key.append({std::bit_cast<uintptr_t>(expr.polynomial), static_cast<uint64_t>(expr.offset)});
  };
  addOperator(node);
  addAttribute(node.getAttrsAttr());
  addAttribute(node.getOpsetAttr());
  // No two nodes with subgraphs are taken to be alike.
  key.append({node.getNumOperands(),
              node->getNumRegions() > 0 ? std::bit_cast<uintptr_t>(node.getOperation()) : 0});
  for (mlir::Value value : llvm::concat<mlir::Value>(mlir::ValueRange(node.getInputs()),
                                                     mlir::ValueRange(node.getOutputs()))) {
    const Fact *fact = analysis.factOf(value);
    key.push_back(fact && !isLeftOut(value));
    if (!fact)
      continue;
    key.append({fact->kind, fact->present.has_value(), static_cast<uint64_t>(fact->dtype),
                static_cast<uint64_t>(constancyOf(*fact)),
                static_cast<uint64_t>(independenceOf(*fact)), isStored(value),
                hasDeclaredSizes(value), fact->shape ? fact->shape->size() + 1 : 0,
                fact->values ? fact->values->size() : 0});
    if (fact->shape)
      llvm::for_each(*fact->shape, addExpr);
    if (fact->values)
      for (const Scalar &element : *fact->values) {
        key.push_back(std::bit_cast<uint64_t>(element.number().value_or(NAN)));
        addExpr(element.integer());
      }
    addOperator(value.getDefiningOp());
    // The readers of a much used value would make keys long; the value itself stands for them.
    if (value.hasNUsesOrMore(maxReadersInKey + 1))
      key.append({2, std::bit_cast<uintptr_t>(value.getAsOpaquePointer())});
    else
      for (mlir::Operation *user : value.getUsers()) {
        key.push_back(1);
        addOperator(readerAt(user));
      }
    key.push_back(0);
  }
}

} // namespace tidy
