#include "engine/base/error.h"

namespace onnxinfer::detail {

void throwError(fmt::string_view format, fmt::format_args arguments)
{
    throw Error(fmt::vformat(format, arguments));
}

} // namespace onnxinfer::detail
