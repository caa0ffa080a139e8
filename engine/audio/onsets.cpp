#include "engine/audio/onsets.h"

#include <algorithm>

namespace onnxinfer::audio {

std::vector<vision::Event> Onsets::update(std::span<const std::string> labels, Duration start,
                                          Duration length)
{
    std::erase_if(sounds_, [&](const auto &entry) {
        const auto &[label, sound] = entry;
        return std::ranges::count(labels, label) == 0 &&
               (!sound.isAnnounced || start + length - sound.end >= kShortestSilence);
    });
    std::vector<vision::Event> events;
    for (const std::string &label : labels) {
        Sound &sound = sounds_.try_emplace(label, Sound{start}).first->second;
        sound.end = start + length;
        if (sound.isAnnounced || sound.end - sound.start < kShortestSound)
            continue;
        sound.isAnnounced = true;
        events.push_back({vision::Event::Type::Sound, vision::Event::kNoTrack, label});
    }
    return events;
}

} // namespace onnxinfer::audio
