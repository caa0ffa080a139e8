"""Serves and records 8 cameras, with a browser on the page, through rounds of faults. It fails
unless memory and open files grow by less than 2% after warm-up, the store keeps its bounds, service
is back within 10 seconds of each fault's end, and no fault touches another camera."""

import argparse
import os
import shutil
import signal
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from common import Targets, exit_with, output_of, print_heading, print_row
from serving import Program, Server, Site, parse_with_inputs, seconds_until

CAMERAS = 8
# The others are never harmed, so that what a reconnection would free can build up in them.
VICTIMS = 4
MOST_GROWTH = 0.02
MOST_RECOVERY_SECONDS = 10
OUTAGE_SECONDS = 4
# So little that retention is at work for most of the time.
RETAINED_MB = 100
WARM_UP_SHARE = 1 / 6
WARM_UP_ROUNDS = VICTIMS


class Sample(NamedTuple):
    minutes: float
    memory_mb: float
    files: int
    threads: int
    store_mb: float
    pictures: int


def open_browser(site: Site) -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                 "--no-proxy-server", "--disable-background-networking", "--window-size=1280,800"):
        options.add_argument(flag)
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    site.owned.callback(browser.quit)
    return browser


def megabytes_in(folder: Path) -> float:
    blocks = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # Retention is at work meanwhile.
                blocks += Path(parent, name).stat().st_blocks
    return blocks * 512 / 2**20


class Soak:
    def __init__(self, site: Site, model: Path, video: Path, minutes: float) -> None:
        recording = site.record(video, "768x576", 10, 500, 60 * minutes + 600)
        started = {f"camera{i}": site.start_camera(recording) for i in range(CAMERAS)}
        self.cameras = {name: program for name, (program, _) in started.items()}
        self.groups = {name: f"[line middle]\ncamera={name}\npoints=0.5,0;0.5,1\n"
                             f"[camera {name}]\nuri={uri}\nmodels=detector\ntrack=true\n"
                       for name, (_, uri) in started.items()}
        self.broker, port = site.start_broker()
        self.store = site.folder / "store"
        self.common = (f"[server]\nrecordings={self.store}\nretain-mb={RETAINED_MB}\n"
                       f"[mqtt]\nhost=127.0.0.1\nport={port}\nqos=1\nhome-assistant=true\n"
                       f"[model detector]\nmodel={model}\ninference-rate=2/1\n")
        self.server = Server(site, self.common + "".join(self.groups.values()))
        self.browser = open_browser(site)
        seconds_until("the cameras", self.server.are_all_up)
        self.slowest: dict[str, float] = {}
        self.disturbances = 0

    def outage(self, fault: str, program: Program, is_up: Callable[[], bool]) -> None:
        is_frozen = fault.startswith("frozen")
        if is_frozen:
            program.running().send_signal(signal.SIGSTOP)
        else:
            program.kill()
        seconds_until(f"the {fault} to be noticed", lambda: not is_up())
        time.sleep(OUTAGE_SECONDS)
        if is_frozen:
            program.running().send_signal(signal.SIGCONT)
        else:
            program.start()
        recovery = seconds_until(f"the {fault} to be back", is_up)
        self.slowest[fault] = max(recovery, self.slowest.get(fault, 0))

    def reload(self, groups: dict[str, str], answer: str = "reloaded:") -> None:
        program = self.server.program
        before = program.count_in_log(answer)
        self.server.config.write_text(self.common + "".join(groups.values()))
        program.running().send_signal(signal.SIGHUP)
        seconds_until("the reload", lambda: program.count_in_log(answer) > before)
        seconds_until("the cameras", self.server.are_all_up)

    def watch(self, camera: str) -> None:
        output_of("timeout", 60, "ffmpeg", "-nostdin", "-loglevel", "error", "-rtsp_transport",
                  "tcp", "-i", f"rtsp://127.0.0.1:{self.server.rtsp_port}/{camera}",
                  "-frames:v", 20, "-enc_time_base", "-1", "-f", "null", "-")

    def browse(self) -> None:
        """Through each view, to stay on the live one."""
        for view in ("events", "counts", "health", "live"):
            self.browser.get(f"http://127.0.0.1:{self.server.http_port}/#{view}")
            time.sleep(0.5)

    def run_round(self, victim: str) -> None:
        self.browse()
        metrics = self.server.metrics
        before = metrics()["camera_reconnects_total"]
        self.watch(victim)
        for state in ("killed", "frozen"):
            self.outage(f"{state} camera", self.cameras[victim],
                        lambda: metrics()["camera_up"][victim] == 1)
            self.outage(f"{state} broker", self.broker, lambda: metrics()["mqtt_up"][""] == 1)
        others = {name: group for name, group in self.groups.items() if name != victim}
        self.reload(others)
        self.reload(others | {victim: self.groups[victim] + "max-lost-ms=1000\n"})
        self.reload(others | {victim: self.groups[victim] + "redact-labels=person\n"})
        self.reload(others | {victim: "[camera"}, "the old one stays")
        self.reload(self.groups)
        after = metrics()["camera_reconnects_total"]
        self.disturbances += sum(after[name] != before[name] for name in others)

    def sample(self, start: float) -> Sample:
        """Medians over a calm that begins once the server has trimmed its heap."""
        self.browser.execute_script("performance.clearResourceTimings()")
        time.sleep(6)
        memory, files = [], []
        for _ in range(9):
            time.sleep(0.5)
            memory.append(self.server.anonymous_mb())
            files.append(self.server.count("fd"))
        return Sample((time.monotonic() - start) / 60, statistics.median(memory),
                      statistics.median_low(files), self.server.count("task"),
                      megabytes_in(self.store),
                      self.browser.execute_script(
                          "return performance.getEntriesByType('resource').filter(each => "
                          "each.name.includes('api/frame') && each.responseStatus == 200).length"))


def growth(values: list[float]) -> float:
    """From the median of the first quarter to that of the last."""
    quarter = max(1, len(values) // 4)
    return statistics.median(values[-quarter:]) / statistics.median(values[:quarter]) - 1


def measure(options: argparse.Namespace) -> bool:
    with Site() as site:
        soak = Soak(site, options.model, options.video, options.minutes)
        print_heading("Soak", f"{CAMERAS} cameras of 768×576 at 10 fps, {options.model.stem} twice "
                      "a second, a line, recording and a browser. In each round a viewer comes and "
                      "goes, a camera and the broker are killed and frozen, and there are 5 "
                      "reloads.",
                      ["Round", "Minute", "Memory, MB", "Open files", "Threads", "Store, MB"])
        start = time.monotonic()
        warm: list[Sample] = []
        rounds = 0
        while len(warm) < 2 or warm[-1].minutes < options.minutes:
            soak.run_round(f"camera{rounds % VICTIMS}")
            rounds += 1
            sample = soak.sample(start)
            if rounds >= WARM_UP_ROUNDS and sample.minutes >= WARM_UP_SHARE * options.minutes:
                warm.append(sample)
            print_row(rounds if warm else f"{rounds}, warm-up", f"{sample.minutes:.1f}",
                      f"{sample.memory_mb:.1f}", sample.files, sample.threads,
                      f"{sample.store_mb:.1f}")
        inferred = min(soak.server.metrics()["model_inferred_total"].values())
        process = soak.server.program.running()
        process.terminate()
        status = process.wait()

    targets = Targets()
    for name, grown in (("Growth of memory", growth([each.memory_mb for each in warm])),
                        ("Growth of open files", growth([each.files for each in warm]))):
        targets.add(name, f"{grown:+.1%}", f"under {MOST_GROWTH:.0%}", grown < MOST_GROWTH)
    largest = max(each.store_mb for each in warm)
    targets.add("The store at its largest", f"{largest:.1f} MB", f"at most {RETAINED_MB} MB",
                largest <= RETAINED_MB)
    pictures = min(each.pictures for each in warm)
    targets.add("Fewest pictures that the browser got in a calm", str(pictures), "some",
                pictures > 0)
    for fault, seconds in soak.slowest.items():
        targets.add(f"Slowest return of a {fault}", f"{seconds:.1f} s",
                    f"at most {MOST_RECOVERY_SECONDS} s", seconds <= MOST_RECOVERY_SECONDS)
    targets.add("Other cameras disturbed", str(soak.disturbances), "0", soak.disturbances == 0)
    targets.add("Fewest inferences since a camera's last reload", f"{inferred:.0f}", "some",
                inferred > 0)
    targets.add("Exit status after SIGTERM", str(status), "0", status == 0)
    return targets.report()


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30,
                        help=f"at least {WARM_UP_ROUNDS + 1} rounds run, of about a minute each "
                        "(default: %(default)s)")
    exit_with(lambda: measure(parse_with_inputs(parser)))


if __name__ == "__main__":
    main()
