#include "hf_import/Config.h"

#include "lint/support/Embedded.h"
#include "lint/support/JsonFile.h"
#include "lint/support/Text.h"
#include "lint/targets/TomlFile.h"

#include "llvm/Support/FileSystem.h"

#include <cmath>

namespace tidy::hf {
namespace {

/// Within this, no product of sizes leaves the range of a double.
constexpr double largestSize = 1e9;
constexpr uint64_t largestJsonFile = 100'000'000;

const toml::table &architectures() {
  constexpr std::array<EmbeddedFile, 1> files = {{
#include "hf_import/Embedded.inc"
  }};
  static const toml::table table = toml::parse(files.front().contents);
  return table;
}

/// Whether a value could switch something on, or give it a size. Fractions only scale things.
bool isSet(const llvm::json::Value &value) {
  if (const std::optional<int64_t> number = value.getAsInteger())
    return *number != 0;
  if (const llvm::json::Array *list = value.getAsArray())
    return !list->empty();
  return value.getAsBoolean().value_or(value.getAsObject() != nullptr);
}

/// Settings of training, sampling and positions, and scales, which change no weight and no cache.
bool isHarmless(llvm::StringRef key) {
  constexpr std::array parts = {"token_id", "dropout", "rope_",      "rotary", "_eps",
                                "scal",     "softcap", "multiplier", "loss"};
  return llvm::any_of(parts, [&](const char *part) { return key.contains(part); }) ||
         isAmongWords(key, "architectures auto_map id2label label2id layer_types "
                           "max_position_embeddings original_max_position_embeddings use_cache "
                           "pretraining_tp return_dict norm_topk_prob n_group topk_group "
                           "quantization_config compression_config vision_config audio_config "
                           "num_nextn_predict_layers quantization mlp_only_layers mlp_layer_types");
}

} // namespace

llvm::json::Object readJsonObject(llvm::StringRef folder, llvm::StringRef name) {
  const std::string path = (folder + "/" + name).str();
  auto bad = [&](llvm::StringRef why) { return BadFolder{fmt::format("`{}` {}", name, why)}; };
  llvm::sys::fs::file_status status;
  if (const std::error_code error = llvm::sys::fs::status(path, status))
    throw bad("cannot be read: " + error.message());
  if (!llvm::sys::fs::is_regular_file(status) || status.getSize() > largestJsonFile)
    throw bad("is not a plain file of at most 100 MB");
  llvm::Expected<llvm::json::Value> value = readJsonFile(path);
  if (!value)
    throw bad("cannot be read: " + llvm::toString(value.takeError()));
  if (!value->getAsObject())
    throw bad("does not hold a JSON object");
  return std::move(*value->getAsObject());
}

/// Lays the table's entries over each other.
class Config::Entries {
public:
  explicit Entries(Config &config) : config(config) {}

  void add(const toml::table &entry) {
    if (const auto like = entry["like"].value<std::string_view>())
      add(*architectures()[*like].as_table());
    for (const auto &[name, node] : entry)
      if (name != "like" && name != "when")
        config.facts[name.str()] = lookupOf(node);
    if (const toml::table *conditions = entry["when"].as_table())
      for (const auto &[key, facts] : *conditions)
        if (const llvm::json::Value *value = config.own->get(key.str()); value && isSet(*value))
          add(*facts.as_table());
  }

private:
  static Lookup lookupOf(const toml::node &node) {
    Lookup lookup;
    auto append = [&](const toml::node &source) {
      if (const auto key = source.value<std::string>())
        lookup.keys.push_back(*key);
      else
        lookup.fallback = source.value_or(0.0);
    };
    if (const toml::array *sources = node.as_array())
      llvm::for_each(*sources, append);
    else
      append(node);
    return lookup;
  }

  Config &config;
};

Config::Config(const llvm::json::Object &whole) : whole(whole), own(&whole) {
  for (llvm::StringRef key : {"language_config", "llm_config", "text_config"})
    if (const llvm::json::Object *part = whole.getObject(key))
      own = part;
  type = text("model_type");
  // The name of a whole model, such as `gemma3`, may stand for that of its language model.
  const toml::table *entry = architectures()[type.str()].as_table();
  if (!entry)
    entry = architectures()[type.str() + "_text"].as_table();
  known = entry && type != "general";
  Entries(*this).add(*architectures()["general"].as_table());
  if (known)
    Entries(*this).add(*entry);
}

double Config::operator[](llvm::StringRef fact) const {
  const Lookup &lookup = facts.at(fact);
  for (const std::string &key : lookup.keys) {
    // Either level may tie the embeddings.
    if (fact == "tied" && whole.getBoolean(key) == true)
      return 1;
    const llvm::json::Value *value = fact == "tied" ? find(key) : own->get(key);
    if (!value)
      continue;
    if (value->getAsNull())
      return 0;
    if (const std::optional<bool> flag = value->getAsBoolean())
      return *flag ? 1 : 0;
    const double number = value->getAsNumber().value_or(NAN);
    // Some files say "no window" so.
    if (fact == "window" && number == -1)
      return 0;
    if (!(number >= 0 && number <= largestSize && number == std::floor(number)))
      throw BadFolder{
          fmt::format("`{}` in `config.json` must be one whole number from 0 to 1e9, "
                      "but is {}",
                      key, llvm::StringRef(llvm::formatv("{0}", *value).str()).take_front(40))};
    return number;
  }
  return lookup.fallback;
}

double Config::required(llvm::StringRef fact) const {
  const double value = (*this)[fact];
  if (value == 0)
    throw BadFolder{fmt::format("`config.json` needs `{}`, of at least 1; add it from the model's "
                                "documentation",
                                facts.at(fact).keys.front())};
  return value;
}

const llvm::json::Value *Config::find(llvm::StringRef key) const {
  for (const llvm::json::Object *level : {own, &whole})
    if (const llvm::json::Value *value = level->get(key); value && !value->getAsNull())
      return value;
  return nullptr;
}

llvm::StringRef Config::text(llvm::StringRef key) const {
  const llvm::json::Value *value = find(key);
  return value ? value->getAsString().value_or("") : "";
}

std::vector<std::string> Config::unreadKeys() const {
  std::vector<std::string> keys;
  for (const auto &[key, value] : *own)
    if (isSet(value) && !isHarmless(key) && llvm::none_of(facts, [&](const auto &fact) {
          return llvm::is_contained(fact.second.keys, key.str());
        }))
      keys.push_back(key.str());
  llvm::sort(keys);
  return keys;
}

bool Config::hasOtherParts() const {
  return own != &whole || whole.getObject("vision_config") || whole.getObject("audio_config");
}

} // namespace tidy::hf
