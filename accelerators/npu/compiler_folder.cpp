#include "accelerators/npu/compiler_folder.h"

#include "engine/base/cache.h"

#include <glib.h>

namespace onnxinfer::npu {

CompilerFolder::CompilerFolder(std::filesystem::path place)
    : place_(std::move(place)), path_(place_)
{
    std::error_code ignored;
    if (is_directory(place_, ignored)) {
        markUsed(place_);
        return;
    }
    create_directories(place_.parent_path(), ignored);
    if (std::string draft = place_.string() + ".XXXXXX"; g_mkdtemp_full(draft.data(), 0777))
        path_ = draft;
}

CompilerFolder::~CompilerFolder()
{
    if (isDraft())
        discard();
}

void CompilerFolder::publish() const
{
    if (std::error_code ignored; isDraft() && !is_empty(path_, ignored))
        rename(path_, place_, ignored);
}

void CompilerFolder::discard() const
{
    std::error_code ignored;
    remove_all(path_, ignored);
}

} // namespace onnxinfer::npu
