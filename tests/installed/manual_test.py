"""The manual's launch lines and commands run, and the messages that it quotes exist."""

import os
import re
import shlex
import unittest
from pathlib import Path

from installation import SOURCE, InstalledTest

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/**/*.md"))]
CORPUS = Path(os.environ.get("ONNXINFER_TEST_DATA", "/nonexistent"), "corpus")

# What stands behind the names in the manual.
FILES = {
    "photo.jpg": "media/two_faces.png",
    "m.onnx": "models/yolox_nano.onnx",
    "yolox_nano.onnx": "models/yolox_nano.onnx",
    "yolov8n.onnx": "models/yolox_nano.onnx",
    "cars.onnx": "models/yolox_nano.onnx",
    "plates.onnx": "models/ultraface_rfb_320.onnx",
    "resnet.onnx": "models/squeezenet_fp16.onnx",
    "best.onnx": "models/yolox_nano.onnx",
    "reader.onnx": "models/squeezenet_fp16.onnx",
    "colour.onnx": "models/squeezenet_fp16.onnx",
    "silero_vad.onnx": "models/silero_vad_16k.onnx",
    "selfie.onnx": "models/deeplab_v3_257.onnx",
    "ultraface.onnx": "models/ultraface_rfb_320.onnx",
    "super_resolution.onnx": "models/super_resolution_x3.onnx",
}
NEEDED = [*FILES.values(), "labels/coco80.txt", "media/street.mp4"]
# Nothing counts unittest's skips, so where skips are errors a corpus that lacks a file must fail.
HAS_CORPUS = (CORPUS.is_dir() if os.environ.get("ONNXINFER_TEST_STRICTLY") else
              all((CORPUS / file).exists() for file in NEEDED))
# Other tests have the application, the hardware, the release, the checkout or the pictures that
# these need.
ELSEWHERE = re.compile(r"appsrc|custom-decoder|vulkanupload|objectdetectionoverlay|scripts/|"
                       r"onnxinfer quantize|segmentationoverlay|tensordec\b|onnxinference|v4l2")


def commands_in(page):
    text = re.sub(r"\\\n\s*", "", page.read_text())
    for line in re.findall(r"^    ((?:gst-launch-1\.0|onnxinfer|\.\.\. !) .*)", text, re.MULTILINE):
        if not ELSEWHERE.search(line):
            yield line


def completed(line):
    """Puts a source and a sink in place of the dots."""
    start = "gst-launch-1.0 filesrc location=street.mp4 ! decodebin"
    if line.startswith(("... ! onnxinfer", "... ! tensordecode")):
        start += " ! tensorconvert"
    if line.startswith("... ! tensordecode"):
        start += " ! onnxinfer model=m.onnx"
    return re.sub(r"\.\.\.$", "fakesink", re.sub(r"^\.\.\.", start, line))


class Manual(InstalledTest):
    @unittest.skipUnless(HAS_CORPUS, "ONNXINFER_TEST_DATA lacks files of the corpus")
    def test_commands_run_as_written(self):
        for name, file in FILES.items():
            (self.folder / name).symlink_to(CORPUS / file)
        names = (CORPUS / "labels/coco80.txt").read_text().splitlines()
        (self.folder / "data.yaml").write_text(f"names: {names}\n")
        rules = re.findall(r"```ini\n(.*?)```", (SOURCE / "docs/events.md").read_text(), re.DOTALL)
        (self.folder / "street.rules").write_text(rules[0])
        self.run_program("ffmpeg", "-i", CORPUS / "media/street.mp4", "-frames:v", "4",
                         "street.mp4")
        self.run_program("ffmpeg", "-f", "lavfi", "-i", "sine=d=1", "talk.wav")
        env = self.env | {"DISPLAY": self.enterContext(self.screen())}
        commands = [command for page in PAGES for command in commands_in(page)]
        self.assertGreater(len(commands), 15)
        for command in commands:
            with self.subTest(command):
                self.run_program(*shlex.split(completed(command), comments=True), env=env)

    def test_links_lead_to_files_and_headings(self):
        for page in [*PAGES, SOURCE / "pipelines/README.md"]:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                        self.assertIn(anchor, [re.sub(r"[^-\w ]", "", heading.lower())
                                               .replace(" ", "-") for heading in headings])

    def test_troubleshooting_quotes_real_messages(self):
        folders = ("accelerators", "engine", "gst", "pipelines", "tools")
        code = "".join(file.read_text() for folder in folders
                       for file in (SOURCE / folder).rglob("*") if file.suffix in (".cpp", ".h"))
        code = re.sub(r'"\s+"', "", code)
        page = (SOURCE / "docs/troubleshooting.md").read_text()
        ours = page[:page.index("## Messages from GStreamer")]
        quoted = re.findall(r"`([^`]+)`", "".join(re.findall(r"^\| `[^|]*", ours, re.MULTILINE)))
        self.assertGreater(len(quoted), 30)
        self.assertEqual([message for message in quoted if message not in code], [])


if __name__ == "__main__":
    unittest.main()
