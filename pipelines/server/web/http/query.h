// The parameters in a request's address.
#pragma once

#include "pipelines/server/support/calendar.h"

#include <initializer_list>
#include <map>
#include <set>
#include <string_view>

namespace onnxinfer::server {

/// Refuses what is not percent-encoded UTF-8.
std::string unescapedText(const std::string &text);

/// Each method refuses a mistake with the status 400, and names the parameter.
class Query {
public:
    Query(const std::string &text, std::initializer_list<std::string_view> known);

    static void expectNone(const std::string &text) { const Query none(text, {}); }

    std::set<std::string> all(const std::string &name) const;
    /// These may be given only once.
    std::optional<std::string> one(const std::string &name) const;
    std::optional<int> integer(const std::string &name, int least, int most) const;
    /// By RFC 3339. Without an offset it is the server's local time, and a date alone is its start.
    std::optional<Time> time(const std::string &name) const;

    /// The whole query, encoded, with one parameter set anew.
    std::string with(const std::string &name, const std::string &value) const;

private:
    std::map<std::string, std::set<std::string>> values_;
};

} // namespace onnxinfer::server
