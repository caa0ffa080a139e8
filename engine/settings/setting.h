// What is declared of a setting. The declarations are in table.h.
#pragma once

#include "engine/base/memory_quota.h"

#include <algorithm>
#include <span>
#include <string_view>

namespace onnxinfer {

struct Setting {
    enum class Type : uint8_t {
        Text,
        List, ///< Of texts, with commas.
        Flag,
        Choice,
        Integer,
        Unsigned, ///< An integer, which a file may give with a fraction that is dropped.
        Number,
        Rate,    ///< A number whose property is a fraction.
        Numbers, ///< With commas.
    };
    /// The element whose property it is. A head's keys are only in a .modelinfo.
    enum class Owner : uint8_t {
        Convert,
        Infer,
        Decode,
        Track,
        Events,
        Redact,
        Overlay,
        Json,
        Head
    };
    /// The verbs of the command that have it as a flag.
    enum class Verbs : uint8_t { None, OnPictures, All };
    enum class Path : uint8_t {
        Never,
        Always,
        WithSlash, ///< Without one, it is a name that is looked up.
    };
    /// What users of one model no longer share if they set it differently.
    enum class Separates : uint8_t { Nothing, Devices, Plans, Files };

    struct Option {
        const char *name;
        const char *help = "";
    };

    const char *name;
    Owner owner;
    Type type;
    /// For gst-inspect, --help and the manual. A head's keys are described with their families.
    const char *help = "";
    /// The property's name, where that alone would not say whose setting it is.
    const char *property = name;

    double lowest = 0;
    double highest = INT32_MAX;
    /// What holds if nobody states it. For a flag 0 or 1, and for a choice its number.
    double usual = 0;
    /// Whether `usual`, or "auto" among texts and choices, leaves it to whoever is asked next.
    bool mayBeOpen = false;
    /// Whether every negative number does.
    bool isOpenIfNegative = false;
    /// In the order of the enumeration that the code reads, which leaves out "auto".
    std::span<const Option> choices = {};

    bool changesWhilePlaying = true;
    Verbs verbs = Verbs::None;
    /// A file may have come with a download. This regular expression has the values that it may
    /// state; null is any.
    const char *allowedInFiles = nullptr;
    bool isModelInfoKey = true;
    Path path = Path::Never;
    Separates separates = Separates::Nothing;
    int Limits::*limit = nullptr;

    /// A value that leaves it open lies below its range.
    constexpr double lowestOfProperty() const { return std::min(lowest, usual); }

    bool namesFile(std::string_view value) const
    {
        return path == Path::Always ||
               (path == Path::WithSlash && value.find('/') != std::string_view::npos);
    }
};

constexpr std::string_view kAuto = "auto";

} // namespace onnxinfer
