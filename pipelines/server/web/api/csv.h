// Users' text in a spreadsheet.
#pragma once

#include <string>

namespace onnxinfer::server {

/// Quoted by RFC 4180. An apostrophe goes before whatever a spreadsheet could take for a formula.
std::string asCsvCell(const std::string &text);

} // namespace onnxinfer::server
