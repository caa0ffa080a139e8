"""Timing in alternation.

Each contender is a process, which stays loaded but is stopped outside its turn. So none can spin
against another, and one that crashes on a model takes nothing with it.
"""

import ctypes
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

from common import BUILD, Array, Loaded, Run

TURN_MS = 50


def die_with_parent() -> None:
    """A stopped process would otherwise outlive a benchmark that is killed."""
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, int(signal.SIGKILL))


class Contender(ABC):
    outputs: list[Array]
    pid: int

    @abstractmethod
    def _time(self, runs: int) -> list[list[float]]: ...

    @abstractmethod
    def close(self) -> None: ...

    def turn(self, runs: int) -> list[float]:
        """Each set-up's median milliseconds, after one run to refill the caches."""
        os.kill(self.pid, signal.SIGCONT)
        times = self._time(1 + runs)
        os.kill(self.pid, signal.SIGSTOP)
        return [statistics.median(setup[1:]) for setup in times]


class Probe(Contender):
    """Our engine; probe.cpp lists the verbs. Arrays among the arguments are passed as files."""

    def __init__(self, verb: str, *arguments: object) -> None:
        with tempfile.TemporaryDirectory() as folder:
            command = [str(BUILD / "benchmarks" / "probe"), verb, folder]
            for index, argument in enumerate(arguments):
                if isinstance(argument, np.ndarray):
                    np.save(file := Path(folder, f"input_{index}.npy"), argument)
                    argument = file
                command.append(str(argument))
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                             text=True, preexec_fn=die_with_parent)
            self.pid = self._process.pid
            self._read()
            count = len(list(Path(folder).glob("output_*.npy")))
            self.outputs = [np.load(Path(folder, f"output_{i}.npy")) for i in range(count)]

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


class Worker(Contender):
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
