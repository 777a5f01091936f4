// What a call of a layer does besides its result, by how its class makes that layer.
#pragma once

#include "fixits/source/FixBuilder.h"

namespace tidy::source {

/// Of several, the latest counts.
enum class LayerSort : uint8_t { Pure, Unknown, Indexes, WritesInput, HasEffects };

/// For the field that is called.
LayerSort sortOfLayer(const Unit &unit, const Node &field);
/// Whether the layer is made with one width for its input and another for its output.
bool changesWidth(const Unit &unit, const Node &field);
/// Whether an activation, as a function or a class, is told to write to its input.
bool isToldToWriteInPlace(const Node &call);

} // namespace tidy::source
