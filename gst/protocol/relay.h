// Carries the video's or the sound's own queries across the tensors, between tensorconvert and
// tensordecode.
#pragma once

#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// Answers a caps query with `caps`, through its filter.
void answerCapsQuery(GstQuery *query, GstCaps *caps);

/// Answers a caps query about video with what the far end of `tensorPad` and we can both take.
void relayCapsQuery(GstQuery *query, GstPad *tensorPad);
bool isRelayedCapsQuery(GstQuery *query);
/// At the far end: answers from the peer of `videoPad`. False if `query` is of another kind.
bool answerRelayedCapsQuery(GstQuery *query, GstPad *videoPad);

/// The sound that the element after tensordecode takes. Null if there is no such end.
CapsPtr querySoundCaps(GstPad *tensorPad);
/// As answerRelayedCapsQuery().
bool answerSoundCapsQuery(GstQuery *query, GstPad *soundPad);

/// Adds to the answer of a caps query what its filter admits of `caps`, in their own order.
void addToCapsAnswer(GstQuery *query, GstCaps *caps);

/// What the tensors' allocation query brings back about the frames.
struct FrameDemands {
    /// The allocation query as the video's consumer answered it. Null if the frames reach none.
    QueryPtr consumer;
    /// How many frames the elements on the way hold.
    unsigned held = 0;
    /// The next element skips frames, and converts those that it does not. Only an allocation query
    /// may ask this, since a tee answers any other for just one of its branches.
    bool convertsItself = false;
};

/// Sends an allocation query for the current caps of a source pad of tensors.
FrameDemands queryFrameDemands(GstPad *tensorPad, bool needPool);
/// Answers such a query.
void answerFrameDemands(GstQuery *query, const FrameDemands &demands);

/// Answers the video source's allocation query. Returns how many frames are held beyond it.
unsigned answerSourceAllocation(GstQuery *query, const FrameDemands &demands);

} // namespace onnxinfer::gst
