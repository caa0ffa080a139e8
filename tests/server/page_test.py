"""The server's page, in headless Chromium."""

import json
import shutil
import tempfile
import unittest
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from page_site import CAMERA, LABEL, PREFIX, RULE, Proxy, Server, until

# The centres of the first box and of what is bright in the picture under it, as fractions.
BOX_AND_SQUARE = """
    const first = document.querySelector('.stage .box');
    if (!first) return null;
    const box = first.getBoundingClientRect();
    const canvas = first.closest('.stage').querySelector('canvas');
    const {width, height} = canvas, area = canvas.getBoundingClientRect();
    const pixels = canvas.getContext('2d').getImageData(0, 0, width, height).data;
    let [x, y, count] = [0, 0, 0];
    for (let i = 0; i < width * height; ++i)
        if (pixels[4 * i] > 200) [x, y, count] = [x + i % width, y + i / width, count + 1];
    return [[(box.x + box.width / 2 - area.x) / area.width, x / count / width],
            [(box.y + box.height / 2 - area.y) / area.height, y / count / height]];
"""


def start_browser():
    options = webdriver.ChromeOptions()
    # Its sandbox needs privileges that containers lack. It can reach no other host, and a page
    # from cameras.test is no secure context.
    for flag in ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                 "--no-proxy-server", "--disable-background-networking",
                 "--host-resolver-rules=MAP cameras.test 127.0.0.1, MAP * ~NOTFOUND"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.server = Server(Path(folder.name))
        cls.addClassCleanup(cls.server.stop)
        cls.proxy = Proxy(cls.server.port)
        cls.addClassCleanup(cls.proxy.server_close)
        cls.address = f"http://cameras.test:{cls.proxy.server_port}{PREFIX}/"
        cls.browser = start_browser()
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.proxy.stand_ins.clear()
        self.assertEqual(self.texts("body script, main img[src=x], .title b, .box b"), [])
        self.assertEqual([entry for entry in self.browser.get_log("browser")
                          if entry["level"] == "SEVERE" and entry["source"] != "network"], [])
        for entry in self.browser.get_log("performance"):
            message = json.loads(entry["message"])["message"]
            if (message["method"] == "Network.requestWillBeSent" and
                    message["params"]["documentURL"].startswith(self.address)):
                request = message["params"]["request"]
                # The player's own icons are data.
                self.assertTrue(request["url"].startswith((self.address, "data:")), request["url"])
                self.assertIn(request["method"], ["GET", "HEAD"])

    def open(self, view, size=(1280, 900), **values):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False})
        # A list stays as it is under the pointer.
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent",
                                     {"type": "mouseMoved", "x": 0, "y": 0})
        self.browser.get(f"{self.address}#{view}?{urlencode(values)}")

    def run_script(self, script):
        return self.browser.execute_script(script)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def find(self, selector):
        return until(selector, lambda: self.browser.find_elements(By.CSS_SELECTOR, selector))[0]

    def press(self, text):
        self.browser.find_element(By.XPATH, f"//button[.='{text}']").click()

    def choose(self, name, value):
        until(value, lambda: value in self.texts(f"[name={name}] option"))
        index = self.texts(f"[name={name}] option").index(value)
        Select(self.find(f"[name={name}]")).select_by_index(index)

    def events(self, **query):
        address = f"http://127.0.0.1:{self.server.port}/api/events?{urlencode(query)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
            return json.load(answer)["events"]

    def test_boxes_are_in_step_with_the_moving_picture(self):
        self.open("live")
        places = set()
        while len(places) < 4:
            across, down = until("another frame", lambda: (
                (found := self.run_script(BOX_AND_SQUARE)) and found[0][1] not in places and found))
            self.assertAlmostEqual(*across, delta=0.02)
            self.assertAlmostEqual(*down, delta=0.02)
            places.add(across[1])
        self.assertEqual(self.texts(".camera h2"), [CAMERA, "yard"])
        self.assertEqual(self.texts(".shape span"), [RULE, "left"])
        self.assertEqual(self.texts(".stage .box")[0], LABEL)
        # The line is drawn downwards, so the arrow that points down is turned to the left.
        self.assertAlmostEqual(float(self.find(".arrow").value_of_css_property("rotate")[:-3]), 90,
                               delta=0.1)
        until("a count", lambda: self.texts(".line .count")[:2] != ["0 forward", "0 backward"])

    def test_cameras_out_of_sight_are_not_fetched(self):
        self.open("health")
        self.find("td")
        self.proxy.paths.clear()
        self.open("live", size=(375, 300))
        until("frames", lambda: sum("frame?" in path for path in self.proxy.paths) >= 3)
        self.assertEqual([path for path in self.proxy.paths if "camera=yard" in path], [])

    def test_counts_are_charted(self):
        until("an entry", lambda: self.events(type="enter"))
        self.open("counts", camera="yard")
        self.find(".chart")
        self.assertEqual(self.texts(".charts h2"), ["left"])
        self.assertIn(int(self.texts(".totals b")[0]), range(1, len(self.events(type="enter")) + 1))
        self.assertGreater(self.find(".bar[style*=max]").size["height"], 20)
        self.assertIn("counts.csv?camera=yard&after=", self.find("[download]").get_property("href"))

    def test_drawing_gives_text_that_the_server_accepts(self):
        self.open("camera", name=CAMERA)
        self.find(".stage .box")
        self.press("Draw")
        self.find("[value=zone]").click()
        area = self.find(".sketch").rect
        actions = ActionChains(self.browser, duration=0)

        def pointing_at(x, y):
            actions.w3c_actions.pointer_action.move_to_location(
                round(area["x"] + x * area["width"]), round(area["y"] + y * area["height"]))
            return actions

        for corner in [(0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.9, 0.5)]:
            pointing_at(*corner).click().perform()
        self.assertIn("sides cross", self.find(".problem").text)
        self.assertFalse(self.find("textarea").is_displayed())
        pointing_at(0.9, 0.5).click_and_hold()
        pointing_at(0.005, 0.9).release().perform()
        self.find("[name=name]").send_keys(RULE)
        self.assertIn("already has", self.find(".problem").text)
        self.find("[name=name]").send_keys("\\2")

        self.assertFalse(self.run_script("return isSecureContext"))
        text = self.find("textarea").get_property("value")
        self.press("Copy")
        until("the copy", lambda: "Copied" in self.texts("button"))
        self.find("[name=labels]").send_keys(Keys.CONTROL, "v")
        self.assertEqual(self.find("[name=labels]").get_property("value").split(), text.split())

        result = self.server.check(text)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(text.splitlines()[0], f"[zone {RULE}\\2]")
        numbers = text.partition("points=")[2].replace(";", ",").split(",")
        for number, wanted in zip(numbers, [0.2, 0.2, 0.8, 0.2, 0.8, 0.8, 0, 0.9], strict=True):
            self.assertAlmostEqual(float(number), wanted, delta=0.003)

    def test_drawing_works_by_touch_and_by_keyboard(self):
        self.open("camera", size=(375, 700), name="yard")
        self.find(".stage .box")
        self.press("Draw")
        area = self.find(".sketch").rect
        finger = {"x": area["x"] + area["width"] / 4, "y": area["y"] + 1}
        for kind, points in [("touchStart", [finger]), ("touchEnd", [])]:
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent",
                                         {"type": kind, "touchPoints": points})
        self.find(".handle")
        self.find(".sketch").send_keys(Keys.DOWN, Keys.LEFT, Keys.ENTER)
        self.assertRegex(self.find("textarea").get_property("value"),
                         r"^\[line line-1\]\ncamera=yard\npoints=0.2[45]\d?,0;0.49,0.51\n$")

    def test_events_are_filtered_and_new_ones_arrive(self):
        self.open("events")
        self.choose("label", LABEL)
        self.choose("camera", "yard")
        until("the yard's events", lambda: set(self.texts(".event .name")) == {"yard"})
        self.choose("rule", RULE)
        until("no events", lambda: self.texts(".notice strong") == ["No events"])
        self.choose("camera", CAMERA)
        crossings = until("crossings", lambda: self.texts(".event .title"))
        self.assertEqual(set(crossings), {f"{LABEL} crossed {RULE}"})
        self.find(".close-up.loaded .box")
        newest = self.texts(".event time")[0]
        until("one more", lambda: self.texts(".event time")[0] != newest)

    def test_no_view_is_wider_than_a_phone(self):
        for view, sign in [("live", ".event"), ("camera", ".event"), ("events", ".event"),
                           ("counts", ".chart"), ("health", "td")]:
            with self.subTest(view):
                self.open(view, size=(320, 640), name=CAMERA)
                self.find(sign)
                self.assertEqual(self.run_script(
                    "const {scrollWidth, clientWidth} = document.documentElement;"
                    "return scrollWidth - clientWidth"), 0)

    def test_playback_begins_just_before_the_event(self):
        event = until("an event well into a clip", lambda: [
            event for event in self.events(type="cross") if event["clip_offset_ms"] > 3500])[0]
        self.open("events", type="cross")
        card = self.find(f"[data-id='{event['id']}']")
        self.run_script("addEventListener('seeked', (e) => { window.start ??= "
                        "e.target.currentTime; }, true)")
        card.send_keys(Keys.ENTER)
        start = until("a seek", lambda: self.run_script("return window.start"))
        self.assertAlmostEqual(start, event["clip_offset_ms"] / 1000 - 2, delta=0.5)
        video = self.find("video")
        until("time to pass", lambda: video.get_property("currentTime") > start + 0.5)
        self.assertEqual(video.get_property("videoWidth"), 320)
        self.assertIn("?indexed=", video.get_property("src"))
        self.assertTrue(self.find("dialog [download]").get_property("href").endswith(event["clip"]))

        self.press("Close")
        self.proxy.stand_ins.append((".mp4", 200, b"no codec that it knows"))
        self.find(".event").click()
        self.assertIn("cannot play", self.find("dialog .notice").text)
        self.press("Close")

    def test_the_page_says_when_the_server_is_away(self):
        self.open("live")
        self.proxy.stand_ins.append(("/api/", 502, b"Bad gateway"))
        until("the warning", lambda: "cannot be reached" in self.find("#trouble").text)
        self.proxy.stand_ins.clear()
        until("its end", lambda: not self.find("#trouble").text)


if __name__ == "__main__":
    unittest.main()
