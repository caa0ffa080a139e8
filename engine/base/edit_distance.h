// For suggesting what a misspelt name may have meant.
#pragma once

#include <glib.h>

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

namespace onnxinfer {

/// Levenshtein's distance, ignoring ASCII case.
inline size_t editDistance(std::string_view a, std::string_view b)
{
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < row.size(); ++j) {
            const bool differs = g_ascii_tolower(letter) != g_ascii_tolower(b[j - 1]);
            const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + differs});
            diagonal = std::exchange(row[j], best);
        }
    }
    return row.back();
}

} // namespace onnxinfer
