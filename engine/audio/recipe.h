// From all that is said about a model's sound to the way in which it is cut and converted.
#pragma once

#include "engine/audio/cutter.h"
#include "engine/audio/mel.h"
#include "engine/settings/profile.h"

namespace onnxinfer::audio {

/// These two are in the order of their settings.
enum class Features : uint8_t { Samples, Whisper, Kaldi };
enum class Normalization : uint8_t { None, Mean, Standard };

struct SoundModel {
    std::string name;
    /// Those that are not fed back.
    std::vector<TensorInfo> inputs;
    /// Never null.
    std::shared_ptr<const ModelProfile> profile;
    bool hasState = false;
    /// Whether its input could be a picture, as a spectrogram's can.
    bool fitsPictures = false;
};

struct Recipe {
    /// What an input of the model is for.
    enum class Role : uint8_t { Sound, Rate, Mask, Length };

    /// The inputs for a window of so many samples, its context included.
    std::vector<TensorType> typesFor(int64_t samples) const;
    /// The same for a whole window, and with their names.
    std::vector<TensorInfo> usualInputs() const;
    /// The samples, or frames, that those inputs have room for.
    int64_t lengthFor(int64_t samples) const;

    int rate = 0;
    Cutting cutting;
    Features features = Features::Samples;
    /// With samples, a frame is one of them and has one bin.
    Framing framing;
    int bins = 1;
    Taper taper = Taper::Povey;
    /// It multiplies the samples. The others apply to what is made of them, in this order.
    float scale = 1;
    Normalization normalization = Normalization::None;
    float mean = 0;
    float deviation = 1;

    /// The one free axis of each, if it has one, is that of time.
    std::vector<TensorInfo> inputs;
    std::vector<Role> roles;
    /// Whether time is the sound's last axis, and not its bins.
    bool hasBinsFirst = false;
    /// A short window is padded to so many samples, or frames.
    int64_t shortest = 0;
    /// All that it follows from.
    Settings settings;

    bool operator==(const Recipe &) const = default;
};

/// Whether any of them is only for sound.
bool speaksOfSound(const Settings &settings);

/// Nothing if neither the model nor tensorconvert's properties tell.
std::optional<bool> takesSound(const SoundModel &model, const Settings &user);

/// `user` has the properties of tensorconvert, and of tensordecode if there is one. Throws, with
/// what to state, if they and the model leave something open or contradict each other.
Recipe recipeFor(const SoundModel &model, const Settings &user);

/// For tensors that go to no model. They are all of one shape: that of `wanted`, if there is any.
Recipe recipeWithoutModel(std::vector<TensorInfo> wanted, const Settings &user, int streamRate);

} // namespace onnxinfer::audio
