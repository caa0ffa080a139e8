/* What models found in a frame. The fields mean what the keys of tensorjson's lines do. */
#pragma once

#include <onnxinfer/common.h>

G_BEGIN_DECLS

/**
 * OnnxInferObject:
 * @id: unique in its frame
 * @parent_id: the object that it was found in, or %ONNX_INFER_FRAME
 * @model: the model's file name without its suffix; empty if no model of ours found it
 * @label: empty if its class has no name
 * @class_id: -1 if its class has no number
 * @score: how sure the model is
 * @x: its left edge, in the frame's stored pixels
 * @y: its top edge
 * @w: its width
 * @h: its height
 * @angle: how far the box is then turned about its centre, in radians clockwise
 * @track_id: from tensortrack, or -1
 * @predicted: whether the box comes from the tracker, and no model has reported it in this frame
 * @tentative: whether its track is not confirmed yet
 * @stationary: whether it has stayed in its place for a while
 *
 * A copy of one object. Its strings are interned, and so last for good. Only the library makes
 * one, and may add fields at its end.
 */
typedef struct {
    gint id;
    gint parent_id;
    const gchar *model;
    const gchar *label;
    gint class_id;
    gfloat score;
    gfloat x, y, w, h;
    gfloat angle;
    gint64 track_id;
    gboolean predicted;
    gboolean tentative;
    gboolean stationary;
} OnnxInferObject;

/**
 * OnnxInferClassification:
 * @model: as in #OnnxInferObject
 * @label: as in #OnnxInferObject
 * @class_id: as in #OnnxInferObject
 * @score: how sure the model is
 *
 * A copy of one class that a model gave to an object or to the frame. It may grow likewise.
 */
typedef struct {
    const gchar *model;
    const gchar *label;
    gint class_id;
    gfloat score;
} OnnxInferClassification;

/**
 * OnnxInferKeypoint:
 * @x: in the frame's stored pixels, and not clipped
 * @y: likewise
 * @score: how sure the model is
 */
typedef struct {
    gfloat x, y;
    gfloat score;
} OnnxInferKeypoint;

/**
 * OnnxInferEvent:
 * @type: "appear", "disappear", "cross", "enter", "exit", "loiter", "crowd" or "sound"
 * @track_id: the track that it happened to, or -1 for a sound
 * @label: that track's or sound's, or empty
 * @rule: the name of the line or zone, or empty
 * @direction: "forward" or "backward" for a crossing, and otherwise empty
 * @dwell_ms: how long it has been in the zone or, when it disappears, in view; otherwise -1
 *
 * A copy of one event. Like #OnnxInferObject, it has interned strings and may
 * grow.
 */
typedef struct {
    const gchar *type;
    gint64 track_id;
    const gchar *label;
    const gchar *rule;
    const gchar *direction;
    gint64 dwell_ms;
} OnnxInferEvent;

/**
 * OnnxInferCounts:
 * @rule: the name of a line or zone
 * @is_zone: which of the two it is. The other's counts are 0
 * @forward: the crossings of a line so far, from left to right as one walks along it
 * @backward: those the other way
 * @inside: how many are in a zone now
 * @entered: how many have entered it so far
 *
 * A copy of one rule's totals. Like #OnnxInferObject, it has interned strings and may grow.
 */
typedef struct {
    const gchar *rule;
    gboolean is_zone;
    gint64 forward, backward;
    gint64 inside, entered;
} OnnxInferCounts;

/**
 * OnnxInferResults:
 *
 * A copy of one frame's results, which does not hold the frame. One thread at a time may use it.
 */
typedef struct OnnxInferResults OnnxInferResults;

#define ONNX_INFER_TYPE_OBJECT (onnx_infer_object_get_type())
#define ONNX_INFER_TYPE_CLASSIFICATION (onnx_infer_classification_get_type())
#define ONNX_INFER_TYPE_KEYPOINT (onnx_infer_keypoint_get_type())
#define ONNX_INFER_TYPE_EVENT (onnx_infer_event_get_type())
#define ONNX_INFER_TYPE_COUNTS (onnx_infer_counts_get_type())
#define ONNX_INFER_TYPE_RESULTS (onnx_infer_results_get_type())

ONNX_INFER_API GType onnx_infer_object_get_type(void);
ONNX_INFER_API GType onnx_infer_classification_get_type(void);
ONNX_INFER_API GType onnx_infer_keypoint_get_type(void);
ONNX_INFER_API GType onnx_infer_event_get_type(void);
ONNX_INFER_API GType onnx_infer_counts_get_type(void);
ONNX_INFER_API GType onnx_infer_results_get_type(void);

/**
 * onnx_infer_results_from_buffer:
 * @buffer: a video frame from tensordecode, or from any detector that writes the standard metas
 *
 * A buffer has no caps, so this takes the picture to be the one that the results were written for
 * or scaled to. After a crop meta is added, use onnx_infer_results_from_sample().
 *
 * Returns: (transfer full) (nullable): the results, or %NULL if the frame has none
 */
ONNX_INFER_API OnnxInferResults *onnx_infer_results_from_buffer(GstBuffer *buffer);

/**
 * onnx_infer_results_from_sample:
 * @sample: a video frame with its caps, as from appsink
 *
 * Returns: (transfer full) (nullable): the results, or %NULL if the frame has none
 */
ONNX_INFER_API OnnxInferResults *onnx_infer_results_from_sample(GstSample *sample);

/**
 * onnx_infer_results_ref: (skip)
 *
 * Returns: (transfer full): @results
 */
ONNX_INFER_API OnnxInferResults *onnx_infer_results_ref(OnnxInferResults *results);

/**
 * onnx_infer_results_unref: (skip)
 */
ONNX_INFER_API void onnx_infer_results_unref(OnnxInferResults *results);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(OnnxInferResults, onnx_infer_results_unref)

/**
 * onnx_infer_results_is_inferred:
 *
 * Returns: %FALSE if the frame skipped its first model; a lack of objects then says nothing
 */
ONNX_INFER_API gboolean onnx_infer_results_is_inferred(OnnxInferResults *results);

/**
 * onnx_infer_results_to_json:
 *
 * Returns: (transfer full): tensorjson's line, without its line break and without the keys that
 *   need the whole stream: `frame`, `time` and `orientation`. From a buffer alone, `pts` is the
 *   buffer's own.
 */
ONNX_INFER_API gchar *onnx_infer_results_to_json(OnnxInferResults *results);

/**
 * onnx_infer_results_get_objects:
 *
 * Returns: (transfer container) (element-type OnnxInferObject): all objects, children too; free
 *   them with g_ptr_array_unref()
 */
ONNX_INFER_API GPtrArray *onnx_infer_results_get_objects(OnnxInferResults *results);

/**
 * onnx_infer_results_get_events:
 *
 * Returns: (transfer container) (element-type OnnxInferEvent): what has happened in this frame
 */
ONNX_INFER_API GPtrArray *onnx_infer_results_get_events(OnnxInferResults *results);

/**
 * onnx_infer_results_get_counts:
 *
 * Returns: (transfer container) (element-type OnnxInferCounts): those of each line and zone
 */
ONNX_INFER_API GPtrArray *onnx_infer_results_get_counts(OnnxInferResults *results);

/**
 * onnx_infer_results_get_zones:
 * @id: an object's
 *
 * Returns: (transfer full) (array zero-terminated=1): the names of the zones that it is in
 */
ONNX_INFER_API gchar **onnx_infer_results_get_zones(OnnxInferResults *results, gint id);

/**
 * onnx_infer_results_get_classes:
 * @id: an object's, or %ONNX_INFER_FRAME
 *
 * Returns: (transfer container) (element-type OnnxInferClassification): each model's, best first
 */
ONNX_INFER_API GPtrArray *onnx_infer_results_get_classes(OnnxInferResults *results, gint id);

/**
 * onnx_infer_results_get_keypoints:
 * @id: an object's, or %ONNX_INFER_FRAME
 *
 * Returns: (transfer container) (element-type OnnxInferKeypoint): in the model's order
 */
ONNX_INFER_API GPtrArray *onnx_infer_results_get_keypoints(OnnxInferResults *results, gint id);

/**
 * onnx_infer_results_get_text:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @score: (out) (optional): how sure the model is
 *
 * Returns: (transfer full) (nullable): what was read, or %NULL
 */
ONNX_INFER_API gchar *onnx_infer_results_get_text(OnnxInferResults *results, gint id,
                                                  gfloat *score);

/**
 * onnx_infer_results_get_embedding:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @length: (out): 0 if there is none
 *
 * Returns: (transfer full) (array length=length): the vector
 */
ONNX_INFER_API gfloat *onnx_infer_results_get_embedding(OnnxInferResults *results, gint id,
                                                        gsize *length);

/**
 * onnx_infer_results_get_skipped:
 * @id: an object's, or %ONNX_INFER_FRAME
 *
 * Returns: (transfer full) (array zero-terminated=1): the later models that had no time for it
 */
ONNX_INFER_API gchar **onnx_infer_results_get_skipped(OnnxInferResults *results, gint id);

/**
 * onnx_infer_results_get_values:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @length: (out): 0 if there are none
 *
 * Returns: (transfer full) (array length=length): the numbers of a regression, or an object's depth
 */
ONNX_INFER_API gfloat *onnx_infer_results_get_values(OnnxInferResults *results, gint id,
                                                     gsize *length);

/**
 * onnx_infer_results_get_mask:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @x: (out): the left edge of the part of the frame that the bytes cover
 * @y: (out): its top edge
 * @width: (out): its width
 * @height: (out): its height
 *
 * Returns: (transfer full) (nullable): a byte for each pixel of that part, row by row, 255 inside
 *   the mask and 0 outside; or %NULL if there is no mask
 */
ONNX_INFER_API GBytes *onnx_infer_results_get_mask(OnnxInferResults *results, gint id, gint *x,
                                                   gint *y, gint *width, gint *height);

/**
 * onnx_infer_results_add_object:
 * @label: (nullable): the name of its class, which is interned; what was read belongs in the text
 * @class_id: the number of its class, or -1
 * @score: how sure you are
 * @x: its left edge
 * @y: its top edge
 * @w: its width
 * @h: its height
 *
 * On its way to a buffer or to JSON, the box is clipped to the picture. One that is then empty, or
 * is not finite, is left out.
 *
 * Returns: its id
 */
ONNX_INFER_API gint onnx_infer_results_add_object(OnnxInferResults *results, const gchar *label,
                                                  gint class_id, gfloat score, gfloat x, gfloat y,
                                                  gfloat w, gfloat h);

/**
 * onnx_infer_results_remove_object:
 * @id: an object's
 *
 * Those found inside it go too. Another element's box stays in that element's meta.
 */
ONNX_INFER_API void onnx_infer_results_remove_object(OnnxInferResults *results, gint id);

/**
 * onnx_infer_results_set_angle:
 * @id: an object's
 * @angle: as in #OnnxInferObject
 */
ONNX_INFER_API void onnx_infer_results_set_angle(OnnxInferResults *results, gint id, gfloat angle);

/**
 * onnx_infer_results_add_class:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @label: (nullable): the name of the class
 * @class_id: its number, or -1
 * @score: how sure you are
 */
ONNX_INFER_API void onnx_infer_results_add_class(OnnxInferResults *results, gint id,
                                                 const gchar *label, gint class_id, gfloat score);

/**
 * onnx_infer_results_add_keypoint:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @x: in the same pixels as the boxes
 * @y: likewise
 * @score: how sure you are
 */
ONNX_INFER_API void onnx_infer_results_add_keypoint(OnnxInferResults *results, gint id, gfloat x,
                                                    gfloat y, gfloat score);

/**
 * onnx_infer_results_set_text:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @text: what was read
 * @score: how sure you are
 */
ONNX_INFER_API void onnx_infer_results_set_text(OnnxInferResults *results, gint id,
                                                const gchar *text, gfloat score);

/**
 * onnx_infer_results_set_embedding:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @values: (array length=length): the vector, which is left out unless all of it is finite
 * @length: how many numbers it has
 */
ONNX_INFER_API void onnx_infer_results_set_embedding(OnnxInferResults *results, gint id,
                                                     const gfloat *values, gsize length);

/**
 * onnx_infer_results_set_values:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @values: (array length=length): the numbers of a regression
 * @length: how many there are
 */
ONNX_INFER_API void onnx_infer_results_set_values(OnnxInferResults *results, gint id,
                                                  const gfloat *values, gsize length);

/**
 * onnx_infer_results_set_mask:
 * @id: an object's, or %ONNX_INFER_FRAME
 * @cells: (array length=length): a grid, row by row; 0 is outside the mask
 * @length: how many cells there are, a multiple of @columns
 * @columns: how many a row has
 * @x: the left edge of the area that the grid is stretched over, in the same pixels as the boxes
 * @y: its top edge
 * @w: its width
 * @h: its height
 */
ONNX_INFER_API void onnx_infer_results_set_mask(OnnxInferResults *results, gint id,
                                                const guint8 *cells, gsize length, guint columns,
                                                gfloat x, gfloat y, gfloat w, gfloat h);

/**
 * onnx_infer_results_attach:
 * @buffer: the frame that they came from, or a copy of it
 * @error: why not
 *
 * Replaces the frame's results, and brings its standard metas up to date.
 *
 * Returns: %FALSE if @buffer is not writable
 */
ONNX_INFER_API gboolean onnx_infer_results_attach(OnnxInferResults *results, GstBuffer *buffer,
                                                  GError **error);

/**
 * OnnxInferResultsFunc:
 * @frame: the frame, to be read only
 * @results: its results; empty and not inferred if no detector has seen it
 * @user_data: (closure): as given
 *
 * Runs on the streaming thread, which waits for it. What it adds to @results goes on the frame.
 */
typedef void (*OnnxInferResultsFunc)(GstBuffer *frame, OnnxInferResults *results,
                                     gpointer user_data);

/**
 * onnx_infer_add_results_probe:
 * @pad: any pad that raw video passes
 * @func: (scope notified): called for each frame
 * @user_data: for @func
 * @destroy: (nullable): frees @user_data when the probe goes
 *
 * Returns: the id for gst_pad_remove_probe()
 */
ONNX_INFER_API gulong onnx_infer_add_results_probe(GstPad *pad, OnnxInferResultsFunc func,
                                                   gpointer user_data, GDestroyNotify destroy);

G_END_DECLS
