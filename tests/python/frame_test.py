"""What a frame holds."""

import dataclasses
import json
import pickle
import unittest

import numpy as np
import onnxinfer
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from support import FRAMES, HEIGHT, WIDTH, PackageTest, ffmpeg, picture, red_box, square_in

EXIF_ORIENTATION = 0x0112


def mask_of(coded):
    """From COCO's run lengths."""
    runs = np.repeat(np.arange(len(coded["counts"])) % 2 == 1, coded["counts"])
    return runs.reshape(coded["size"], order="F")


class Pictures(PackageTest):
    def test_kept_frames_have_their_own_pictures_and_boxes(self):
        frames = list(onnxinfer.stream(self.video, model=self.model))
        self.assertEqual([(frame.number, frame.pts) for frame in frames],
                         [(number, number * 50_000_000) for number in range(FRAMES)])
        for frame in frames:
            self.assertEqual((frame.image.shape, frame.image.dtype), ((HEIGHT, WIDTH, 3), np.uint8))
            self.assertLess(np.abs(frame.image.astype(int) - picture(frame.number)).mean(), 4)
            self.assertEqual(red_box(frame.image), square_in(frame.number))
            assert_allclose(frame.boxes, [square_in(frame.number)], atol=1)

    def test_images_outlive_their_frames(self):
        images = [frame.image for frame in onnxinfer.stream(self.video, model=self.model)]
        self.assertEqual(list(map(red_box, images)), list(map(square_in, range(FRAMES))))

    def test_photos_are_upright(self):
        for orientation in range(1, 9):
            with self.subTest(orientation):
                file, exif = self.folder / "photo.jpg", Image.Exif()
                exif[EXIF_ORIENTATION] = orientation
                Image.fromarray(picture(0)).save(file, exif=exif, quality=100, subsampling=0)
                with Image.open(file) as photo:
                    upright = np.asarray(ImageOps.exif_transpose(photo))
                [frame] = onnxinfer.stream(file, model=self.model)
                self.assertEqual((frame.height, frame.width, 3), upright.shape)
                assert_allclose(frame.image, upright, atol=3)
                assert_allclose(frame.boxes, [red_box(upright)], atol=1)

    def test_a_photos_preview_is_no_frame(self):
        photo, file = Image.fromarray(picture(0)), self.folder / "with-preview.jpg"
        photo.save(file, "MPO", save_all=True, append_images=[photo.reduce(2)])
        self.assertEqual([frame.image.shape for frame in onnxinfer.stream(file, self.model)],
                         [(HEIGHT, WIDTH, 3)])

    def test_a_phones_video_is_upright_also_where_the_model_skips(self):
        turned = self.folder / "turned.mp4"
        # FFmpeg's own option for this differs between its versions.
        contents = bytearray(self.video.read_bytes())
        matrix = contents.rindex(b"tkhd") + 44
        contents[matrix:matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
        turned.write_bytes(contents)
        raw = ffmpeg("-i", turned, "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
        upright = np.frombuffer(raw, np.uint8).reshape(FRAMES, WIDTH, HEIGHT, 3)

        frames = list(onnxinfer.stream(turned, model=self.model, inference_interval=2))
        self.assertEqual([red_box(frame.image) for frame in frames], list(map(red_box, upright)))
        self.assertEqual([frame.inferred for frame in frames], [True, False] * (FRAMES // 2))
        assert_allclose(frames[2].boxes, [red_box(upright[2])], atol=1)
        self.assertEqual(frames[1].boxes.shape, (0, 4))

    def test_plot_draws_the_box_on_a_copy(self):
        frame = next(onnxinfer.stream(self.video, model=self.model))
        before = frame.image.copy()
        rows, columns = np.nonzero((frame.plot(tags=False) != before).any(axis=2))
        drawn = [columns.min(), rows.min(), columns.max(), rows.max()]
        assert_allclose(drawn, square_in(0), atol=3)
        self.assertTrue((frame.plot() != frame.plot(tags=False)).any())
        assert_array_equal(frame.image, before)

    def test_redaction_hides_objects_in_the_image(self):
        frame = next(onnxinfer.stream(self.video, model=self.model, redact_style="fill",
                                      redact_color=0x00ff00))
        assert_allclose(frame.image[24, 24], (0, 255, 0), atol=3)


class Results(PackageTest):
    def test_tracks_events_and_counts_are_the_plugins(self):
        lines = self.plugin_lines(
            self.video, f"tensorconvert ! onnxinfer model={self.model} ! tensordecode "
                        f"! tensortrack ! tensorevents rules={self.rules}")
        frames = list(onnxinfer.stream(self.video, model=self.model, rules=self.rules))
        self.assertEqual([json.loads(frame.to_json()) for frame in frames], lines)
        self.assertEqual([event.type for frame in frames for event in frame.events],
                         ["appear", "cross", "enter", "exit", "disappear"])
        for frame, line in zip(frames, lines):
            self.assertEqual(frame.counts, line["counts"])
            self.assertEqual([{key: held for key, held in vars(event).items() if held is not None}
                              for event in frame.events], line.get("events", []))
            [expected], [found] = line["objects"], frame.objects
            self.assertEqual((found.zones, found.tentative, found.model),
                             (expected.get("zones", []), "tentative" in expected, "red"))
            self.assertEqual((frame.labels, frame.class_ids.tolist(), frame.track_ids.tolist()),
                             (["square"], [0], [expected["track_id"]]))
            assert_allclose(frame.scores, [0.9])

    def test_json_can_leave_keys_out(self):
        frame = next(onnxinfer.stream(self.video, model=self.model))
        self.assertEqual(list(json.loads(frame.to_json(omit=["objects", "pts"]))),
                         ["frame", "width", "height", "inferred"])

    def test_reprs_say_what_was_found(self):
        frame = next(onnxinfer.stream(self.video, model=self.model, track=True))
        self.assertEqual(repr(frame), "<Frame 0, 128x64: 1 square>")
        self.assertEqual(repr(frame.objects), "[<Object 'square' 0.90 track 1 at (8, 8, 40, 40)>]")

    def both_results(self, model, photo):
        model, photo = self.corpus(f"models/{model}.onnx"), self.corpus(f"media/{photo}.png")
        [frame] = onnxinfer.stream(photo, model=model)
        [line] = self.plugin_lines(photo, f"tensorconvert ! onnxinfer model={model} ! tensordecode")
        return frame, line

    def test_keypoints(self):
        frame, line = self.both_results("yunet_n_dynamic", "two_faces")
        self.assertEqual(frame.keypoints.shape, (2, 5, 3))
        assert_allclose(frame.keypoints, [face["keypoints"] for face in line["objects"]], atol=0.01)

    def test_masks(self):
        frame, line = self.both_results("deeplab_v3_257", "astronaut")
        self.assertTrue(frame.masks.any())
        assert_array_equal(frame.masks, [mask_of(each["mask"]) for each in line["objects"]])

    def test_a_frames_parts_can_be_pickled_and_copied(self):
        [frame] = onnxinfer.stream(self.corpus("media/astronaut.png"),
                                   self.corpus("models/deeplab_v3_257.onnx"))
        objects, findings = pickle.loads(pickle.dumps((frame.objects, frame.findings)))
        assert_array_equal([each.mask for each in objects], frame.masks)
        assert_array_equal(findings.mask, frame.findings.mask)
        self.assertEqual(dataclasses.asdict(frame.objects[0])["label"], frame.labels[0])
        with self.assertRaisesRegex(TypeError, "its parts can"):
            pickle.dumps(frame)

    def test_a_repr_tells_of_the_whole_frames_keypoints(self):
        [frame] = onnxinfer.stream(self.corpus("media/astronaut.png"),
                                   self.corpus("models/bodypix_050_s16.onnx"))
        self.assertEqual(repr(frame), "<Frame 0, 512x512: keypoints>")

    def test_classes(self):
        frame, line = self.both_results("squeezenet_fp16", "chelsea")
        self.assertEqual([(each.class_id, each.label) for each in frame.classes],
                         [(each["class_id"], each.get("label", "")) for each in line["classes"]])


if __name__ == "__main__":
    unittest.main()
