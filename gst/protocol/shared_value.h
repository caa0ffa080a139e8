// Immutable C++ objects in the structures of events and queries. They never leave the process.
#pragma once

#include <gst/gst.h>

#include <memory>

namespace onnxinfer::gst {

void setShared(GstStructure *fields, const char *name, std::shared_ptr<const void> value);

/// Null if the field is not there. Its name stands for its type.
std::shared_ptr<const void> sharedField(const GstStructure *fields, const char *name);

} // namespace onnxinfer::gst
