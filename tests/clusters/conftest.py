"""A real Dask scheduler and two workers on 127.0.0.1, each with a folder and a cache of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder, self.processes = folder, []
        announcement = folder / "scheduler.json"
        self._start(
            "scheduler",
            *("--port", "0", "--dashboard-address", "127.0.0.1:0"),
            *("--scheduler-file", announcement),
        )
        deadline = time.monotonic() + 300
        while not (announcement.exists() and announcement.read_text().endswith("}")):
            assert time.monotonic() < deadline and self.processes[0].poll() is None
            time.sleep(0.1)
        self.address = json.loads(announcement.read_text())["address"]

    def _start(self, role, *arguments):
        home = self.folder / f"{role}{len(self.processes)}"
        home.mkdir()
        own = {"BOXWRENCH_CACHE": str(home / "cache"), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-m", "dask", role, "--host", "127.0.0.1", "--no-dashboard"]
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                [*command, *arguments], cwd=home, env=os.environ | own, stderr=log
            )
        self.processes.append(process)

    def living_workers(self):
        return [process for process in self.processes[1:] if process.poll() is None]

    def kill_busiest(self):
        """Returns the work that it had."""
        with Client(self.address, set_as_default=False) as client:
            worker, work = max(client.processing().items(), key=lambda pair: len(pair[1]))
            name = client.scheduler_info()["workers"][worker]["name"]
        process = self.processes[int(name)]
        process.kill()
        process.wait()
        return work

    def fill(self, count=2):
        while len(self.living_workers()) < count:
            options = "--nthreads 1 --no-nanny --dashboard-address 127.0.0.1:0"
            self._start(
                "worker", self.address, "--name", str(len(self.processes)), *options.split()
            )
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=300)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def running_cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    yield started
    started.stop()


@pytest.fixture
def cluster(running_cluster):
    running_cluster.fill()
    return running_cluster
