"""Walks people over a line, kills the server, takes the broker away and fills the store, and checks
that events come quickly and are never lost, and what recording costs."""

import argparse
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from common import BUILD, Targets, exit_with, output_of
from serving import Program, Server, Site, parse_with_inputs, seconds_until

Event = dict[str, Any]

KILLS = 50
OUTAGE_SECONDS = 60
WATCH_SECONDS = 60
PRE_ROLL_MS = 5000
STORED_EVENTS = 1_000_000
# Of IP, and of TCP with its timestamps.
HEADER_BYTES = 52


class Street:
    """A camera, a broker that keeps its subscriber's messages, and that subscriber."""

    def __init__(self, site: Site, options: argparse.Namespace, video: Path | None = None) -> None:
        self.site = site
        self.model = options.model
        recording = site.record(video or options.video, "768x576", 10, 500, 900)
        _, self.uri = site.start_camera(recording)
        self.broker, self.port = site.start_broker(
            f"persistence true\npersistence_location {site.folder}/\nmax_queued_messages 0\n"
            f"user {output_of('id', '-un')}")
        self.subscriber: Program = site.start(
            "subscriber", "SUBACK", "sh", "-c", 'exec stdbuf -oL "$@" >&2', "sh", "mosquitto_sub",
            "-h", "127.0.0.1", "-p", self.port, "-d", "-c", "-i", "subscriber", "-q", 1,
            "-t", "onnxinfer/events/#", "-F", "event %U %p")

    def camera(self, name: str, keys: str = "") -> str:
        return (f"[line middle]\ncamera={name}\npoints=0.5,0;0.5,1\nlabels=person\n"
                f"[camera {name}]\nuri={self.uri}\nmodels=detector\n{keys}")

    def serve(self, cameras: str, store: str | None = "store", mqtt: str | None = "") -> Server:
        config = (f"{cameras}[model detector]\nmodel={self.model}\ninference-rate=5/1\n"
                  f"[server]\nresults=off\nrecordings={store or 'off'}\n")
        if mqtt is not None:
            config += f"[mqtt]\nhost=127.0.0.1\nport={self.port}\nresults=events\n{mqtt}"
        return Server(self.site, config)

    def heard(self) -> list[tuple[float, Event]]:
        """Each event, and when it arrived."""
        return [(float(arrival), json.loads(text)) for arrival, text in
                re.findall(r"^event (\S+) (.*)\n", self.subscriber.log.read_text(), re.MULTILINE)]

    def fetch(self, server: Server, path: str) -> Path:
        file = self.site.folder / f"fetched{Path(path).suffix}"
        file.write_bytes(server.get(path))
        return file

    def plays(self, server: Server, clip: str) -> bool:
        decoding = subprocess.run(
            ["ffmpeg", "-nostdin", "-v", "error", "-i", self.fetch(server, clip),
             "-enc_time_base", "-1", "-f", "framecrc", "-"], capture_output=True, text=True)
        return decoding.returncode == 0 and not decoding.stderr and "\n0," in decoding.stdout

    def shows_person(self, server: Server, event: Event) -> bool:
        """Whether the detector finds one in the snapshot, where the event says."""
        line = subprocess.run(
            ["gst-launch-1.0", "-q", "filesrc", f"location={self.fetch(server, event['snapshot'])}",
             "!", "jpegdec", "!", "tensorconvert", "!", "onnxinfer", f"model={self.model}", "!",
             "tensordecode", "keep-labels=person", "threshold=0.1", "!", "tensorjson", "!",
             "fdsink"], check=True, stdout=subprocess.PIPE,
            env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")}).stdout
        frame = json.loads(line)
        x, y, w, h = event["box"]
        return any(found["x"] < (x + w / 2) * frame["width"] < found["x"] + found["w"] and
                   found["y"] < (y + h / 2) * frame["height"] < found["y"] + found["h"]
                   for found in frame["objects"])


def add_share(targets: Targets, measure: str, verdicts: list[bool]) -> None:
    targets.add(measure, f"{sum(verdicts)} of {len(verdicts)}", "all",
                bool(verdicts) and all(verdicts))


def walk(site: Site, options: argparse.Namespace, targets: Targets) -> None:
    street = Street(site, options)
    server = street.serve(street.camera("gate"))
    started = time.time()
    time.sleep(WATCH_SECONDS)
    heard = street.heard()
    moments = [datetime.fromisoformat(event["time"]).timestamp() for _, event in heard]
    delays = [arrival - moment for (arrival, _), moment in zip(heard, moments)]
    targets.add(f"From a frame's decoding to its event at a subscriber, of {len(delays)}",
                f"median {statistics.median(delays):.3f} s, longest {max(delays):.3f} s",
                "under 1 s", max(delays) < 1)
    crossings = [event for (_, event), moment in zip(heard, moments)
                 if event["type"] == "cross" and moment > started + PRE_ROLL_MS / 1000 + 1]
    add_share(targets, "Crossings whose snapshot shows the person",
              [street.shows_person(server, event) for event in crossings])
    playing = {clip: street.plays(server, clip) for clip in {each["clip"] for each in crossings}}
    add_share(targets, "Crossings whose clip plays, and begins 5 s before them",
              [playing[each["clip"]] and each["clip_offset_ms"] >= PRE_ROLL_MS
               for each in crossings])


def await_delivery(server: Server) -> None:
    seconds_until("the events", lambda: server.metrics()["results_pending"]["mqtt-events"] == 0)


def kills(site: Site, options: argparse.Namespace, targets: Targets) -> None:
    street = Street(site, options)
    server = street.serve(street.camera("gate") + street.camera("hidden", "redact-labels=person\n"))
    chance = random.Random(1)
    for _ in range(KILLS):
        time.sleep(chance.uniform(0.2, 4))
        server.program.kill()
        server.program.start()
    server.program.kill()
    server = street.serve("")
    await_delivery(server)
    time.sleep(1)

    def gist(event: Event) -> tuple[object, ...]:
        return event.get("id"), event["time"], event["source"], event["type"], event["track_id"]

    events = server.events()
    stored, heard = set(map(gist, events)), {gist(event) for _, event in street.heard()}
    add_share(targets, f"After {KILLS} kills, announced events that are stored",
              [event in stored for event in heard])
    add_share(targets, "Stored events that were announced", [event in heard for event in stored])
    clips = {event["clip"] for event in events if "clip" in event}
    add_share(targets, "Listed clips that play", [street.plays(server, clip) for clip in clips])


def outage(site: Site, options: argparse.Namespace, targets: Targets) -> None:
    street = Street(site, options)
    server = street.serve(street.camera("gate"))
    seconds_until("an event", lambda: bool(street.heard()))
    street.broker.running().terminate()
    time.sleep(OUTAGE_SECONDS)
    stored = [event["id"] for event in server.events()]
    street.broker.start()
    await_delivery(server)
    time.sleep(5)
    heard = {event["id"] for _, event in street.heard()}
    add_share(targets, f"Events that arrive though the broker is away for {OUTAGE_SECONDS} s",
              [number in heard for number in stored])


def empty_scene(site: Site) -> Path:
    video = site.folder / "empty.mp4"
    output_of("ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i",
              "color=gray:768x576:10:15,noise=alls=8:allf=t", "-preset", "ultrafast", video)
    return video


def traffic(site: Site, options: argparse.Namespace, targets: Targets) -> None:
    street = Street(site, options, empty_scene(site))
    street.subscriber.kill()
    server = street.serve(street.camera("gate") + street.camera("yard"),
                          mqtt="home-assistant=true\n")
    seconds_until("the cameras", server.are_all_up)
    time.sleep(5)

    def bytes_so_far() -> int:
        sockets = output_of("ss", "-Htin", "state", "established", "dport", "=", street.port)
        return sum(int(count) * (HEADER_BYTES if name.startswith("segs") else 1) for name, count in
                   re.findall(r"\b(bytes_sent|bytes_received|segs_out|segs_in):(\d+)", sockets))

    at_start = bytes_so_far()
    seconds = 2 * WATCH_SECONDS + 5
    time.sleep(seconds)
    daily = (at_start + (bytes_so_far() - at_start) * 86400 / seconds) / 1e6
    targets.add("MQTT for two empty scenes, both ways and with headers", f"{daily:.2f} MB a day",
                "under 1 MB", 0 < daily < 1)


def cost(site: Site, options: argparse.Namespace, targets: Targets) -> None:
    """The servers run side by side, so that each meets the same noise."""
    for scene, video in (("an empty scene", empty_scene(site)), ("a busy street", None)):
        with Site() as own:
            street = Street(own, options, video)
            servers = [street.serve(street.camera("gate"), store, mqtt=None)
                       for store in (None, "store")]
            time.sleep(5)
            before = [server.cpu_seconds() for server in servers]
            time.sleep(2 * WATCH_SECONDS)
            plain, recording = (server.cpu_seconds() - start
                                for server, start in zip(servers, before))
            targets.add(f"Recording's share of the processor time, in {scene}",
                        f"{1 - plain / recording:.1%} of {recording / (2 * WATCH_SECONDS):.1%} "
                        "of a core", "under 5%", 1 - plain / recording < 0.05)


def fill_store(file: Path) -> None:
    """Two weeks of 20 cameras, each with 5 labels and 4 rules. Some kinds are very rare."""
    chance = random.Random(2)
    kinds = [(f"camera{camera}", "cross", f"label{label}", f"rule{rule}", direction)
             for camera in range(20) for label in range(5) for rule in range(4)
             for direction in ("forward", "backward")]
    chosen = chance.choices(range(1, len(kinds) + 1), k=STORED_EVENTS,
                            weights=[0.1 ** int(kind[2][-1]) for kind in kinds])
    start = time.time() - 13 * 86400
    with closing(sqlite3.connect(file)) as database, database:
        database.executemany("INSERT INTO kinds VALUES (NULL, ?, ?, ?, ?, ?)", kinds)
        database.executemany(
            "INSERT INTO events (time, kind, run, track_id, redaction, score, x, y, w, h) "
            "VALUES (?, ?, hex(randomblob(18)), ?, '', 0.9, 0.1, 0.2, 0.3, 0.4)",
            ((int((start + i) * 1e6), kind, i) for i, kind in enumerate(chosen)))


def million(site: Site, _: argparse.Namespace, targets: Targets) -> None:
    server = Server(site, "[server]\nrecordings=store\n")
    server.program.kill()
    fill_store(site.folder / "store" / "events.db")
    server.program.start()
    past = time.strftime("%FT%TZ", time.gmtime(time.time() - 10 * 86400))
    longest = 0.0
    for filters in ("", "camera=camera7", "label=label0", "label=label4", f"before={past}",
                    "camera=camera3&label=label4&rule=rule1", f"rule=rule2&before={past}",
                    "label=none"):
        path = f"/api/events?{filters}"
        for _page in range(20):
            start = time.monotonic()
            body = server.get(path)
            longest = max(longest, time.monotonic() - start)
            if not (path := json.loads(body).get("next")):
                break
    targets.add(f"The slowest page of {STORED_EVENTS:,} events, under 8 filters",
                f"{1000 * longest:.1f} ms", "under 50 ms", longest < 0.05)


PARTS: dict[str, Callable[[Site, argparse.Namespace, Targets], None]] = {
    part.__name__: part for part in (walk, kills, outage, traffic, cost, million)}


def measure(options: argparse.Namespace) -> bool:
    targets = Targets()
    for name in options.only or PARTS:
        with Site() as site:
            PARTS[name](site, options, targets)
    return targets.report()


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/events", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append",
                        help="one part; all together take about 13 minutes")
    exit_with(lambda: measure(parse_with_inputs(parser)))


if __name__ == "__main__":
    main()
