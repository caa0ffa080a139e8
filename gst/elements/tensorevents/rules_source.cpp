#include "gst/elements/tensorevents/rules_source.h"

#include "engine/vision/events/rules_file.h"

#include <utility>

namespace onnxinfer::gst {

std::vector<vision::Rule> RulesSource::read(const std::optional<std::string> &file)
{
    *this = {};
    if (!file)
        return {};
    whenRead_.emplace(*file);
    return vision::readRules(*file);
}

bool RulesSource::hasChanged()
{
    constexpr std::chrono::milliseconds period(250);
    const auto now = std::chrono::steady_clock::now();
    if (!whenRead_ || now < nextLook_)
        return false;
    nextLook_ = now + period;
    const FileStamp stamp(whenRead_->path());
    return std::exchange(atLastLook_, stamp) == stamp && stamp != whenRead_;
}

} // namespace onnxinfer::gst
