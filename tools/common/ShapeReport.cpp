#include "tools/common/ShapeReport.h"

#include "passes/graph/Describe.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace tidy {
namespace {

using llvm::json::OStream;

/// Visits each named tensor that may be computed, in the file's order. Where subgraphs reuse a
/// name, the outermost and first tensor keeps it.
void forEachTensor(const ShapeAnalysis &analysis,
                   llvm::function_ref<void(llvm::StringRef, const Fact &)> visit) {
  llvm::DenseSet<llvm::StringRef> seen;
  std::vector<ir::GraphOp> graphs = {analysis.graph};
  auto visitValue = [&](mlir::Value value) {
    const Fact *fact = analysis.factOf(value);
    if (fact && !ir::nameOf(value).empty() && seen.insert(ir::nameOf(value)).second)
      visit(ir::nameOf(value), *fact);
  };
  for (size_t next = 0; next < graphs.size(); ++next) {
    ir::GraphOp graph = graphs[next];
    llvm::for_each(graph.getArguments(), visitValue);
    for (mlir::Operation &op : *graph.getBody()) {
      llvm::for_each(op.getResults(), visitValue);
      for (unsigned region = 0; region < op.getNumRegions(); ++region)
        graphs.push_back(cast<ir::NodeOp>(op).getSubgraph(region));
    }
  }
}

void writeSize(OStream &json, const ShapeAnalysis &analysis, Expr size) {
  if (size.isConstant())
    return json.value(size.offset);
  SizeDescription description = describeSize(analysis, size);
  json.object([&] {
    constexpr std::array kinds = {"number", "input", "data", "unknown"};
    json.attribute("kind", kinds[description.kind]);
    if (description.kind == SizeDescription::Input)
      json.attribute("expr", size.str());
    if (!description.origin.empty())
      json.attribute("origin", validUtf8(description.origin));
    if (description.max)
      json.attribute("max", description.max->str());
  });
}

void writeFact(OStream &json, const ShapeAnalysis &analysis, const Fact &fact) {
  auto writeWrapper = [&](llvm::StringRef kind, const Fact &element) {
    json.attribute("kind", kind);
    json.attribute("dims", nullptr);
    json.attributeObject("element", [&] { writeFact(json, analysis, element); });
  };
  if (fact.present) {
    Fact element = fact;
    element.present.reset();
    return writeWrapper("optional", element);
  }
  if (fact.kind == Fact::Sequence || fact.kind == Fact::MapSequence) {
    Fact element = fact;
    element.kind = fact.kind == Fact::Sequence ? Fact::Tensor : Fact::Map;
    writeWrapper("sequence", element);
    json.attributeBegin("length");
    writeSize(json, analysis, fact.length);
    return json.attributeEnd();
  }

  if (fact.kind == Fact::Map)
    json.attribute("kind", "map");
  else if (fact.dtype != DType::Unknown)
    json.attribute("dtype", nameOf(fact.dtype));
  if (fact.shape) {
    json.attributeArray("dims", [&] {
      for (Expr size : *fact.shape)
        writeSize(json, analysis, size);
    });
    return;
  }
  json.attribute("dims", nullptr);
  if (std::string origin = describeRank(analysis, fact).origin; !origin.empty())
    json.attribute("origin", validUtf8(origin));
}

std::string originsText(const ShapeAnalysis &analysis, const Fact &fact) {
  std::vector<std::string> parts;
  auto add = [&](const std::string &what, const SizeDescription &description) {
    if (!description.origin.empty())
      parts.push_back(fmt::format("{} {} `{}`", what,
                                  description.kind == SizeDescription::Data ? "depends on data at"
                                                                            : "is unknown from",
                                  description.origin));
  };
  add("length", describeSize(analysis, fact.length));
  if (!fact.shape)
    add("rank", describeRank(analysis, fact));
  for (size_t axis = 0; fact.shape && axis < fact.shape->size(); ++axis)
    add(fmt::format("axis {}", axis), describeSize(analysis, (*fact.shape)[axis]));
  return parts.empty() ? "" : "  # " + llvm::join(parts, "; ");
}

std::string valuesText(const Fact &fact) {
  if (!fact.values)
    return "";
  auto elements = llvm::map_range(*fact.values, [](const Scalar &element) {
    return element.integer().isValid() ? element.integer().str()
           : element.number()          ? fmt::format("{}", *element.number())
                                       : "?";
  });
  return " = {" + llvm::join(elements, ", ") + "}";
}

} // namespace

void writeShapesText(const ShapeAnalysis &analysis, llvm::raw_ostream &out, bool showsValues) {
  for (const InputDimension &dimension : analysis.dimensions) {
    auto places = llvm::map_range(dimension.axes, [](const auto &place) {
      return fmt::format("{}[{}]", place.first, place.second);
    });
    out << printable(fmt::format("dimension {}{}: {}", dimension.id,
                                 !dimension.cause  ? " = " + dimension.size.str()
                                 : dimension.range ? ", " + rangeText(*dimension.range)
                                                   : "",
                                 llvm::join(places, ", ")))
        << '\n';
  }
  if (!analysis.dimensions.empty())
    out << '\n';

  constexpr size_t maxNameWidth = 48;
  size_t width = 0;
  forEachTensor(analysis, [&](llvm::StringRef name, const Fact &) {
    width = name.size() > maxNameWidth ? width : std::max(width, name.size());
  });
  forEachTensor(analysis, [&](llvm::StringRef name, const Fact &fact) {
    out << fmt::format("{:<{}}  ", printable(name), width) << typeText(analysis, fact)
        << (showsValues ? valuesText(fact) : "");
    if (std::string origins = originsText(analysis, fact); !origins.empty()) {
      out.changeColor(llvm::raw_ostream::YELLOW) << printable(origins);
      out.resetColor();
    }
    out << '\n';
  });
}

void writeShapesJson(const ShapeAnalysis &analysis, llvm::raw_ostream &out) {
  OStream json(out);
  json.object([&] {
    json.attribute("schema", 1);
    json.attributeObject("dimensions", [&] {
      for (const InputDimension &dimension : analysis.dimensions) {
        if (!dimension.cause)
          continue;
        json.attributeObject(dimension.id, [&] {
          if (!dimension.name.empty())
            json.attribute("name", validUtf8(dimension.name));
          if (dimension.range)
            json.attribute("min", dimension.range->low);
          if (dimension.range && dimension.range->high < INT64_MAX)
            json.attribute("max", dimension.range->high);
          json.attributeArray("axes", [&] {
            for (const auto &[input, axis] : dimension.axes)
              json.value(llvm::json::Array{validUtf8(input), axis});
          });
        });
      }
    });
    json.attributeObject("tensors", [&] {
      forEachTensor(analysis, [&](llvm::StringRef name, const Fact &fact) {
        json.attributeObject(validUtf8(name), [&] { writeFact(json, analysis, fact); });
      });
    });
  });
  out << '\n';
}

} // namespace tidy
