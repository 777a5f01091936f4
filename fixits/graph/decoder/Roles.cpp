#include "fixits/graph/decoder/Roles.h"

#include "fixits/graph/build/Edits.h"
#include "fixits/graph/decoder/MaskValues.h"
#include "fixits/graph/decoder/Uses.h"

namespace tidy {
namespace {

/// A table with so few rows is one of kinds of tokens, and not of positions.
constexpr int64_t maxTokenKinds = 4;

class RoleFinder {
public:
  RoleFinder(Side &side, Decoder &decoder) : side(side), decoder(decoder) {}

  void run() {
    findAttentions();
    findTokenAxes();
    findHeads();
    findIndices();
    chooseLogits();
    for (DecoderInput &input : decoder.inputs)
      if (isOpen(input))
        tryAsMask(input);
    decoder.hidesLaterTokens =
        llvm::any_of(side.analysis->nodes, [&](ir::NodeOp node) { return makesCausalMask(node); });
  }

private:
  using Role = DecoderInput::Role;

  /// An output that may be the logits.
  struct Head {
    std::string name;
    int64_t width;
    size_t axis;
    bool hasEachToken;
  };

  struct Indexer {
    DecoderInput *input;
    Uses::Lookup lookup;
  };

  static bool isOpen(const DecoderInput &input) {
    return input.role == Role::Given || input.role == Role::PerToken;
  }
  Shape shapeOf(const DecoderInput &input) const {
    return side.shapeOf(side.valueOf(decoder, input));
  }
  Uses usesOfInput(const DecoderInput &input) {
    return usesOf(*side.extension, side.valueOf(decoder, input));
  }

  void findAttentions() {
    bool isMultiplied = false;
    for (const Append &append : side.appends) {
      const Uses uses = usesOf(*side.extension, append.cache);
      attentions.insert_range(uses.attentions);
      isMultiplied |= uses.meetsData;
    }
    if (attentions.empty() && !isMultiplied)
      throw refusalAt(side.appends.front().node,
                      "extends an input that no attention reads, so this is no decoder; use "
                      "`--pad` in place of `--context`");
  }

  /// The tokens of a call are as many as the new rows of a cache.
  void findTokenAxes() {
    auto isCached = [&](const InputDimension &dimension) {
      return llvm::any_of(dimension.axes, [&](const auto &place) {
        return decoder.findInput(place.first)->role == Role::Cache;
      });
    };
    for (const Append &append : side.appends) {
      const Expr rows = append.added[append.axis];
      if (rows.isConstant() ? rows != 1 : !side.analysis->symbols.isExpressible(rows))
        throw refusalAt(append.node, "adds a number of rows to the cache that is not the length of "
                                     "an input");
      for (SymbolId symbol : rows.symbols())
        if (const InputDimension *dimension =
                side.dimensionOf(side.analysis->symbols.exprOf(symbol));
            rows.symbols().size() == 1 || !isCached(*dimension))
          tokenSizes.push_back(dimension->size);
    }
    decoder.takesOneToken = tokenSizes.empty();
    for (DecoderInput &input : decoder.inputs) {
      const Shape shape = shapeOf(input);
      const auto *size = std::ranges::find_first_of(shape, tokenSizes);
      if (input.role == Role::Given && size != shape.end()) {
        input.role = Role::PerToken;
        input.axis = size - shape.begin();
      }
    }
  }

  bool followsTokens(Expr size) const {
    return size.isValid() && llvm::any_of(tokenSizes, [&](Expr tokens) {
             return llvm::is_contained(size.symbols(), *tokens.symbol());
           });
  }

  void findHeads() {
    for (auto [index, output] : llvm::enumerate(side.graph.getYielded())) {
      const Shape shape = side.shapeOf(output);
      const std::string name = outputName(side.graph, index).str();
      if (decoder.findByOutput(name) || shape.size() < 2 || shape.size() > 3 ||
          !shape.back().isConstant() || !isReal(side.factOf(output).dtype))
        continue;
      const auto *tokens = llvm::find_if(shape, [&](Expr size) { return followsTokens(size); });
      const bool hasEachToken = tokens != shape.end();
      heads.push_back({name, shape.back().offset,
                       hasEachToken ? static_cast<size_t>(tokens - shape.begin()) : 1,
                       hasEachToken || (decoder.takesOneToken && shape.size() == 3)});
    }
  }

  /// Whether an output has an element for each row of the table, and is not just as wide as a row.
  bool hasHeadFor(const Uses::Lookup &lookup) const {
    return side.shapeOf(lookup.table).back() != lookup.rows &&
           llvm::is_contained(llvm::map_range(heads, std::mem_fn(&Head::width)), lookup.rows);
  }

  /// A model that gives the last token's alone is known by the length of its vocabulary.
  void chooseLogits() {
    const auto best = std::ranges::max_element(heads, {}, [&](const Head &head) {
      return std::tuple(head.width == decoder.vocabulary, head.hasEachToken, head.width);
    });
    if (heads.empty() || (!best->hasEachToken && best->width != decoder.vocabulary))
      return;
    decoder.logits = best->name;
    decoder.logitsAxis = best->axis;
    decoder.givesLastLogits = !best->hasEachToken;
  }

  /// Tokens pick the rows of an embedding. Positions become angles, or pick from another table.
  void findIndices() {
    std::vector<Indexer> indexers;
    bool hasEmbeddings = false;
    for (DecoderInput &input : decoder.inputs) {
      const size_t rank = shapeOf(input).size();
      hasEmbeddings |= input.role == Role::PerToken && isReal(input.dtype) && rank == 3;
      if (!isOpen(input) || !isIntegral(input.dtype))
        continue;
      const Uses uses = usesOfInput(input);
      const auto direct = llvm::find_if(uses.lookups, [](const Uses::Lookup &lookup) {
        return lookup.offset && !lookup.isSummed && !lookup.isCounted;
      });
      const bool picksRows = direct != uses.lookups.end();
      // A vector that is compared with the places of the keys, as `cache_position` is.
      const bool placesQueries =
          input.role == Role::PerToken && rank == 1 && !uses.attentions.empty();
      if (picksRows && (!uses.rotates || ir::NodeOp(direct->node).is("Gather")))
        indexers.push_back({&input, *direct});
      else if (uses.rotates || placesQueries)
        assign(input, Role::Positions, uses);
    }
    const Indexer *tokens = chooseTokens(indexers, hasEmbeddings);
    for (const Indexer &each : indexers) {
      const bool isKind = each.lookup.rows <= maxTokenKinds ||
                          (tokens && each.lookup.table == tokens->lookup.table);
      if (&each == tokens || !isKind)
        assign(*each.input, &each == tokens ? Role::Tokens : Role::Positions,
               usesOfInput(*each.input));
    }
    // An index of a fixed length, beside an input for each token, does not get the role.
    decoder.vocabulary = tokens && tokens->input->role == Role::Tokens ? tokens->lookup.rows : 0;
    if (!decoder.find(Role::Tokens) && !decoder.find(Role::PerToken))
      throw Refusal{"", "no input is known to hold the tokens: none picks the rows of a stored "
                        "table, or has a free length that the cache grows by"};
  }

  const Indexer *chooseTokens(llvm::ArrayRef<Indexer> indexers, bool hasEmbeddings) const {
    // Where the outputs fit both tables or neither, only the names are left to go by.
    auto merit = [&](const Indexer &each) {
      const llvm::StringRef name = each.input->name;
      return std::tuple(hasHeadFor(each.lookup), each.lookup.rows > maxTokenKinds,
                        !name.contains_insensitive("pos") && !name.contains_insensitive("type"));
    };
    const auto *best = std::ranges::max_element(indexers, {}, merit);
    if (indexers.empty() || (hasEmbeddings && !hasHeadFor(best->lookup)))
      return nullptr;
    for (const Indexer &other : indexers)
      if (&other != best && merit(other) == merit(*best))
        throw refusalAt(
            other.lookup.node,
            fmt::format(
                "looks up `{}` in one table and `{}` is looked up in another, and no output shows "
                "which of the two holds the tokens; put `position` in the name of the other",
                other.input->name, best->input->name));
    return best;
  }

  void assign(DecoderInput &input, Role role, const Uses &uses) {
    // It may have a name of its own for its length, which is then its last axis.
    if (const Shape shape = shapeOf(input); input.role != Role::PerToken) {
      if (shape.empty() || (shape.back().isConstant() && !decoder.takesOneToken))
        return;
      input.axis = shape.size() - 1;
    }
    input.role = role;
    for (Uses::Lookup lookup : uses.lookups) {
      if (!lookup.offset || lookup.isClamped ||
          role != (lookup.isSummed ? Role::Mask : Role::Positions))
        continue;
      // A running sum of a mask counts from 1, and positions from 0.
      const int64_t positions = lookup.rows - *lookup.offset - (lookup.isSummed ? 1 : 0);
      if (!decoder.shortestTable || positions < decoder.shortestTable->positions)
        decoder.shortestTable = {lookup.node.getLabel().str(), positions};
    }
  }

  /// The mask reaches an attention that reads a cache, or else has a length that nothing else has.
  void tryAsMask(DecoderInput &input) {
    const Shape shape = shapeOf(input);
    if (shape.size() < 2 || shape.back().isConstant())
      return;
    const bool hasEncoderLength = llvm::any_of(decoder.inputs, [&](const DecoderInput &other) {
      return &other != &input && other.role == Role::Given && shapeOf(other).size() > 2 &&
             llvm::is_contained(shapeOf(other), shape.back());
    });
    if (isReal(input.dtype) && hasEncoderLength)
      return;
    const Uses uses = usesOfInput(input);
    const bool reachesCache = llvm::any_of(
        uses.attentions, [&](mlir::Operation *node) { return attentions.contains(node); });
    if (!reachesCache && !(uses.attentions.empty() && uses.lookups.empty() &&
                           input.role == Role::Given && shape.size() == 2 && !hasEncoderLength))
      return;
    if (shape.size() != 2)
      throw Refusal{"", fmt::format("the mask `{}` has {} axes, and `--context` takes one of two, "
                                    "with an entry for each token; export the model so that it "
                                    "makes the larger mask itself",
                                    input.name, shape.size())};
    if (const DecoderInput *other = decoder.find(Role::Mask))
      throw Refusal{"", fmt::format("both `{}` and `{}` look like the attention mask", other->name,
                                    input.name)};
    input.axis = 1;
    assign(input, Role::Mask, uses);
    decoder.maskValues = maskValuesOf(*side.extension, side.valueOf(decoder, input));
    decoder.countsMask = reachesCache && llvm::all_of(uses.attentions, [](mlir::Operation *node) {
                           return cast<ir::NodeOp>(node).getOpType() == "GroupQueryAttention";
                         });
  }

  /// Whether the node compares each query's place with each key's, or cuts that from a table.
  bool makesCausalMask(ir::NodeOp node) const {
    if (isFusedAttention(node)) {
      const NodeView view(*side.extension, node);
      return node.getOpType() == "GroupQueryAttention"
                 ? view.intAttr("causal", 1) != 0
                 : view.intAttr("is_causal", view.intAttr("unidirectional", 0)) != 0;
    }
    if (!isAmongWords(node.getQualifiedType(),
                      "Greater GreaterOrEqual Less LessOrEqual Slice Trilu") ||
        (node.is("Slice") && side.factOf(node.getOperand(0)).dependence.onData))
      return false;
    const Shape shape = side.shapeOf(node.getResult(0));
    return shape.size() > 1 && !shape.back().isConstant() && !shape.end()[-2].isConstant();
  }

  Side &side;
  Decoder &decoder;
  /// The nodes that attend to a cache.
  llvm::DenseSet<mlir::Operation *> attentions;
  Shape tokenSizes;
  std::vector<Head> heads;
};

} // namespace

void findRoles(Side &side, Decoder &decoder) { RoleFinder(side, decoder).run(); }

} // namespace tidy
