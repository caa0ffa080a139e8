#include "pipelines/server/support/names.h"

#include "pipelines/server/support/glib.h"

#include <mosquitto.h>

namespace onnxinfer::server {

// MQTT is the strictest.
bool isPlainText(const std::string &text)
{
    return text.size() <= kLongestName &&
           mosquitto_validate_utf8(text.c_str(), int(text.size())) == MOSQ_ERR_SUCCESS;
}

std::string asTopicLevel(const std::string &name)
{
    std::string level;
    for (const char letter : name) {
        if (std::string_view("+#/%").find(letter) == std::string_view::npos)
            level += letter;
        else
            level += fmt::format("%{:02X}", int(letter));
    }
    return level;
}

std::string asPathSegment(const std::string &name)
{
    return StringPtr(g_uri_escape_string(name.c_str(), nullptr, FALSE)).get();
}

std::string asLabelValue(const std::string &name)
{
    std::string value = "\"";
    for (const char letter : name) {
        if (letter == '"' || letter == '\\' || letter == '\n')
            value += '\\';
        value += letter == '\n' ? 'n' : letter;
    }
    return value + '"';
}

std::string asAuthority(const std::string &host, int port)
{
    return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                               : fmt::format("[{}]:{}", host, port);
}

} // namespace onnxinfer::server
