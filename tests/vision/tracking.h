// A tracker, and frames to give it.
#pragma once

#include "engine/vision/track/tracker.h"

#include <gmock/gmock.h>

namespace onnxinfer::vision {

class Tracking : public ::testing::Test {
protected:
    using Ids = std::vector<int64_t>;

    static Object at(float x, float y, int classId = 0, float score = 0.9f)
    {
        return {.kind = {"m", "", classId, score}, .box = {x, y, 20, 20}};
    }

    static Object looking(Object object, std::vector<float> embedding)
    {
        object.findings.embedding = std::move(embedding);
        return object;
    }

    Results track(Results results)
    {
        for (int id = 0; Object & object : results.objects)
            object.id = id++;
        tracker.update(results, side, side, period, settings);
        return results;
    }

    /// An inferred frame.
    std::vector<Object> look(std::vector<Object> objects, std::vector<Object> candidates = {})
    {
        return track({.inferred = true,
                      .objects = std::move(objects),
                      .candidates = std::move(candidates)})
            .objects;
    }

    /// The same, with the tracks of the objects that are not predicted.
    Ids see(std::vector<Object> objects)
    {
        Ids ids;
        for (const Object &object : look(std::move(objects))) {
            if (!object.predicted)
                ids.push_back(object.trackId.value_or(0));
        }
        return ids;
    }

    void seeFor(int frames, const std::vector<Object> &objects)
    {
        while (frames-- > 0)
            look(objects);
    }

    /// The objects of the last frame.
    std::vector<Object> skip(int frames = 1, const std::vector<Object> &found = {})
    {
        Results results;
        while (frames-- > 0)
            results = track({.objects = found});
        return results.objects;
    }

    Tracker tracker;
    TrackerSettings settings;
    int side = 1000;
    double period = 1.0 / 30;
};

} // namespace onnxinfer::vision
