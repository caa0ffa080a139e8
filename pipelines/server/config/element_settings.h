// Keys that are the elements' properties, found by introspection.
#pragma once

#include "engine/base/file.h"
#include "engine/settings/setting.h"
#include "pipelines/server/config/group_reader.h"

#include <gst/gst.h>

namespace onnxinfer::server {

struct ElementSetting {
    bool operator==(const ElementSetting &) const = default;

    /// Whose name is its key. Null if the table lacks it.
    const Setting *declaration() const;

    std::string element;
    std::string property;
    std::string value;
    /// If `value` names a file, so that one replaced in place counts as a change.
    std::optional<FileStamp> file;
};

using ElementSettings = std::vector<ElementSetting>;

/// The keys that are properties of `elements`, with their values checked.
ElementSettings readElementSettings(GroupReader &reader, const std::vector<std::string> &elements);

/// Sets those of `settings` that are for this kind of element.
void applySettings(const ElementSettings &settings, GstElement *element);
/// Gives them their default values instead.
void resetSettings(const ElementSettings &settings, GstElement *element);

} // namespace onnxinfer::server
