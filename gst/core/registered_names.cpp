#include "gst/core/registered_names.h"

#include <glib.h>

#include <string>

namespace onnxinfer::gst {
namespace {

std::string_view namePrefix;

} // namespace

void prefixRegisteredNames(std::string_view prefix)
{
    namePrefix = prefix;
}

const char *registeredName(std::string_view name)
{
    return g_intern_string(std::string(namePrefix).append(name).c_str());
}

std::string_view plainName(std::string_view registered)
{
    return registered.substr(registered.starts_with(namePrefix) ? namePrefix.size() : 0);
}

} // namespace onnxinfer::gst
