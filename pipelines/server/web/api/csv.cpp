#include "pipelines/server/web/api/csv.h"

#include <csv.h>

#include <string_view>

namespace onnxinfer::server {

std::string asCsvCell(const std::string &text)
{
    std::string inert;
    bool mayBeginCell = true;
    for (const char letter : text) {
        const auto isOneOf = [&](std::string_view set) { return set.find(letter) != set.npos; };
        if (mayBeginCell && isOneOf("=+-@"))
            inert += '\'';
        inert += letter;
        // Where commas are decimal marks, a spreadsheet splits at semicolons, quoted or not.
        mayBeginCell = isOneOf(";\t\r\n") || (mayBeginCell && isOneOf(" \""));
    }
    std::string cell(csv_write(nullptr, 0, inert.data(), inert.size()), '\0');
    csv_write(cell.data(), cell.size(), inert.data(), inert.size());
    return cell;
}

} // namespace onnxinfer::server
