// The `hardware` and `price` tables, which chip files, users' target files and settings share.
#pragma once

#include "lint/targets/Target.h"
#include "lint/targets/TomlFile.h"

namespace tidy {

/// Puts the tables that `file` has on top of what `chip` holds.
void readChipFacts(const toml_file::Fields &file, const toml_file::Sources &sources, Chip &chip);

Price readPrice(const toml::node &table, const toml_file::Sources &sources);

} // namespace tidy
