#include "engine/settings/provider_options.h"

#include "engine/base/error.h"
#include "engine/base/handle.h"

#include <glib.h>

#include <cstring>

namespace onnxinfer {

ProviderOptions parseProviderOptions(std::string_view text)
{
    const Handle<char *, g_strfreev> pairs(
        g_regex_split_simple(R"([,;\s]+(?=[\w.:-]+\s*=)|[,;\s]+$)", std::string(text).c_str(),
                             GRegexCompileFlags{}, GRegexMatchFlags{}));
    ProviderOptions options;
    for (char **pair = pairs.get(); pair && *pair; ++pair) {
        if (**pair == '\0')
            continue;
        char *equals = std::strchr(*pair, '=');
        require(equals && equals != *pair,
                "provider-options has '{}', which is not like key=value,key=value", *pair);
        *equals = '\0';
        options[g_strstrip(*pair)] = g_strstrip(equals + 1);
    }
    return options;
}

} // namespace onnxinfer
