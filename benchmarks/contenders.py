"""Timing in alternation.

Each contender is a process, which does not run outside its turn. So none can spin against another,
and one that crashes on a model takes nothing with it.
"""

import ctypes
import json
import multiprocessing
import os
import signal
import statistics
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from common import BUILD, Array, Loaded, Run, onnxinfer

TURN_MS = 50


def die_with_parent() -> None:
    """A stopped process would otherwise outlive a benchmark that is killed."""
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, int(signal.SIGKILL))


class Contender(ABC):
    outputs: list[Array]

    @abstractmethod
    def turn(self, runs: int) -> list[float]:
        """Each set-up's median milliseconds, once the caches are filled again."""

    @abstractmethod
    def close(self) -> None: ...


class Resident(Contender):
    """It stays loaded, and is stopped between its turns."""

    pid: int

    @abstractmethod
    def _time(self, runs: int) -> list[list[float]]: ...

    def turn(self, runs: int) -> list[float]:
        os.kill(self.pid, signal.SIGCONT)
        times = self._time(1 + runs)
        os.kill(self.pid, signal.SIGSTOP)
        return [statistics.median(setup[1:]) for setup in times]


def as_words(arguments: Sequence[object], folder: str) -> list[str]:
    """Arrays are saved in the folder, and passed as files."""
    words = []
    for index, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            np.save(file := Path(folder, f"input_{index}.npy"), argument)
            argument = file
        words.append(str(argument))
    return words


def outputs_in(folder: str) -> list[Array]:
    count = len(list(Path(folder).glob("output_*.npy")))
    return [np.load(Path(folder, f"output_{i}.npy")) for i in range(count)]


class Command(Contender):
    """Our engine as the elements load it, with whatever trial its flags call for. Each turn is a
    new `onnxinfer bench`, which times its runs from inside, on input of its own."""

    def __init__(self, model: Path, inputs: Sequence[Array], flags: Sequence[str]) -> None:
        self._arguments = (model, *flags)
        with tempfile.TemporaryDirectory() as folder:
            onnxinfer("run", model, *as_words(inputs, folder), *flags, f"--out={folder}")
            self.outputs = outputs_in(folder)

    def turn(self, runs: int) -> list[float]:
        report = json.loads(onnxinfer("bench", *self._arguments, "--json", f"--runs={runs}"))
        return [report["median_ms"]]

    def close(self) -> None:
        pass


class Probe(Resident):
    """Our engine; probe.cpp lists the verbs."""

    def __init__(self, verb: str, *arguments: object) -> None:
        with tempfile.TemporaryDirectory() as folder:
            command = [str(BUILD / "benchmarks" / "probe"), verb, folder,
                       *as_words(arguments, folder)]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                             text=True, preexec_fn=die_with_parent)
            self.pid = self._process.pid
            self._read()
            self.outputs = outputs_in(folder)

    def _read(self) -> str:
        assert self._process.stdout
        if not (line := str(self._process.stdout.readline())):
            raise subprocess.CalledProcessError(self._process.wait(), self._process.args)
        return line

    def _time(self, runs: int) -> list[list[float]]:
        print(runs, file=self._process.stdin, flush=True)
        return [[float(word) for word in self._read().split()]]

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


class Unable(RuntimeError):
    """A peer cannot take a model."""


def milliseconds(run: Run) -> float:
    start = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - start)


class Worker(Resident):
    """A peer."""

    def __init__(self, load: Callable[[], Loaded]) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._serve, args=(load, theirs), daemon=True)
        self._process.start()
        theirs.close()
        assert self._process.pid
        self.pid = self._process.pid
        try:
            answer = self._pipe.recv()
        except EOFError:
            answer = "it crashes"
        if isinstance(answer, str):
            self.close()
            raise Unable(answer)
        self.outputs = answer

    @staticmethod
    def _serve(load: Callable[[], Loaded], pipe: Connection) -> None:
        die_with_parent()
        for stream in (1, 2):  # Some print as they load.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            outputs, setups = load()
        except Exception as error:
            cause = str(error).strip().rpartition("\n")[2][:200]
            pipe.send(f"it refuses the model ({type(error).__name__}: {cause})")
            return
        pipe.send(outputs)
        while runs := pipe.recv():
            pipe.send([[milliseconds(run) for _ in range(runs)] for run in setups])

    def _time(self, runs: int) -> list[list[float]]:
        self._pipe.send(runs)
        times: list[list[float]] = self._pipe.recv()
        return times

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def race(contenders: Sequence[Contender], rounds: int) -> list[list[float]]:
    """Returns each one's milliseconds in each round, in its best set-up."""
    runs = [max(3, round(TURN_MS / min(contender.turn(2)))) for contender in contenders]
    samples: list[list[list[float]]] = [[] for _ in contenders]
    for number in range(rounds):
        for place in range(len(contenders)):
            index = (number + place) % len(contenders)
            samples[index].append(contenders[index].turn(runs[index]))
    return [list(min(zip(*turns), key=statistics.median)) for turns in samples]


def lead(ours: list[float], peer: list[float]) -> float:
    """Compares within each round, since a shared machine's speed jumps from second to second."""
    return statistics.median(theirs / mine for mine, theirs in zip(ours, peer))
