"""Holds the systemd unit, the StatefulSet and the Containerfile against what the server needs."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "pipelines/server/deploy"
# After this, the server gives up on stopping cleanly.
SECONDS_TO_STOP = 9
# A detector and a cascade, compiled one after the other.
MODELS = 2


def seconds_to_load() -> int:
    """The default of load-timeout-ms."""
    header = (ROOT / "accelerators/npu/settings.h").read_text()
    return 60 * int(re.findall(r"loadTimeout = std::chrono::minutes\((\d+)\)", header)[0])


class Unit(unittest.TestCase):
    text = (DEPLOY / "onnxinfer-server.service").read_text()

    def values(self, key: str) -> list[str]:
        return re.findall(f"^{key}=(.*)$", self.text, re.MULTILINE)

    def seconds(self, key: str) -> float:
        answer = subprocess.check_output(["systemd-analyze", "timespan", *self.values(key)],
                                         text=True)
        return int(re.findall(r"s: (\d+)", answer)[0]) / 1e6

    def test_systemd_finds_no_fault(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            unit = Path(folder, "onnxinfer-server.service")
            unit.write_text(self.text.replace("=onnxinfer-server ",
                                              f'="{os.environ["ONNXINFER_SERVER"]}" '))
            verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True,
                                     text=True)
        # An unknown key or a bad value is only remarked on.
        self.assertNotIn(unit.name, verdict.stderr)
        self.assertEqual(verdict.returncode, 0, verdict.stderr)

    def test_a_stop_lets_the_frames_finish(self) -> None:
        self.assertEqual(self.values("KillMode"), ["mixed"])
        self.assertGreater(self.seconds("TimeoutStopSec"), SECONDS_TO_STOP)

    def test_a_reload_outlasts_the_compiling_of_its_models(self) -> None:
        self.assertGreater(self.seconds("TimeoutStartSec"), MODELS * seconds_to_load())

    def test_no_device_is_hidden_and_drivers_may_generate_code(self) -> None:
        for key in ("PrivateDevices", "DevicePolicy", "DeviceAllow", "ProtectClock", "PrivateUsers",
                    "MemoryDenyWriteExecute"):
            self.assertEqual(self.values(key), [], key)


class StatefulSet(unittest.TestCase):
    spec = list(yaml.safe_load_all((DEPLOY / "statefulset.yaml").read_text()))[1]["spec"]
    pod = spec["template"]["spec"]
    server = pod["containers"][0]

    def test_a_start_outlasts_the_compiling_of_its_models(self) -> None:
        probe = self.server["startupProbe"]
        self.assertGreater(probe["periodSeconds"] * probe["failureThreshold"],
                           MODELS * seconds_to_load())

    def test_a_stop_lets_the_frames_finish(self) -> None:
        self.assertGreater(self.pod["terminationGracePeriodSeconds"], SECONDS_TO_STOP)

    def test_each_shard_has_a_pod(self) -> None:
        self.assertIn(f"$(POD_INDEX)/{self.spec['replicas']}", self.server["command"])

    def test_what_it_writes_to_is_writable(self) -> None:
        variables = {entry["name"]: entry.get("value") for entry in self.server["env"]}
        mounts = [mount["mountPath"] for mount in self.server["volumeMounts"]
                  if not mount.get("readOnly")]
        for folder in (variables["XDG_CACHE_HOME"], variables["HOME"], self.server["workingDir"],
                       "/tmp", "/var/lib/onnxinfer/recordings"):
            self.assertTrue(any(Path(folder).is_relative_to(mount) for mount in mounts), folder)


class Containerfile(unittest.TestCase):
    text = (DEPLOY / "Containerfile").read_text().replace("\\\n", "")
    last_stage = text[text.rindex("\nFROM "):]
    pod, server = StatefulSet.pod, StatefulSet.server

    def values(self, instruction: str) -> list[str]:
        return re.findall(f"^{instruction} (.*)$", self.last_stage, re.MULTILINE)

    def test_it_runs_as_the_pods_user(self) -> None:
        user = self.pod["securityContext"]
        self.assertEqual(self.values("USER"), [f"{user['runAsUser']}:{user['runAsGroup']}"])
        self.assertIn(f"--uid {user['runAsUser']} --gid {user['runAsGroup']} ", self.last_stage)

    def test_it_has_the_pods_folders_and_ports(self) -> None:
        self.assertCountEqual(self.values("ENV"), [f"{entry['name']}={entry['value']}"
                                                   for entry in self.server["env"]
                                                   if "value" in entry])
        self.assertEqual(self.values("WORKDIR"), [self.server["workingDir"]])
        self.assertEqual(self.values("VOLUME"), [mount["mountPath"]
                                                 for mount in self.server["volumeMounts"]
                                                 if mount["name"] == "recordings"])
        self.assertCountEqual(self.values("EXPOSE")[0].split(),
                              [str(port["containerPort"]) for port in self.server["ports"]])

    def test_signals_reach_the_units_command(self) -> None:
        # Only JSON's form has no shell in between.
        command = json.loads(self.values("ENTRYPOINT")[0]) + json.loads(self.values("CMD")[0])
        self.assertEqual([" ".join(command)], Unit().values("ExecStart"))
        self.assertEqual(self.values("STOPSIGNAL"), ["SIGTERM"])

    def test_it_installs_just_those_of_our_packages_that_the_server_needs(self) -> None:
        control = (ROOT / "debian/control").read_text()
        stanzas = dict(re.findall(r"^Package: (\S+)\n(.*?)^Description", control,
                                  re.MULTILINE | re.DOTALL))
        needed = ["onnxinfer-server"]
        for package in needed:
            needed += re.findall(r"(\S+) \(= \$\{binary:Version\}\)", stanzas[package])
        self.assertCountEqual(re.findall(r"/packages/(\S+)_\*\.deb", self.last_stage), set(needed))

    def test_build_folders_stay_out_of_the_context_and_sources_do_not(self) -> None:
        patterns = (ROOT / ".dockerignore").read_text().splitlines()
        for folder in (".git", "build", "build-*", "obj-*", "demo-output"):
            self.assertIn(folder, patterns)
        left_out = {path for pattern in patterns if not pattern.startswith(("#", "!", "**"))
                    for path in ROOT.glob(pattern)}
        left_out -= {path for pattern in patterns if pattern.startswith("!")
                     for path in ROOT.glob(pattern[1:])}
        for source in ("debian/control", "debian/source/format", "scripts/build-xnnpack", "docs"):
            path = ROOT / source
            self.assertTrue(left_out.isdisjoint([path, *path.parents]), source)


if __name__ == "__main__":
    unittest.main()
