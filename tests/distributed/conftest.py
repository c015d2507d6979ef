"""Starts real MPI jobs. MPI itself is never loaded into the process that runs the tests."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

PATIENCE = 240  # seconds, with room to compile the kernels
COMMAND = "import sys, mdpkit.cli; sys.exit(mdpkit.cli.main())"


class Jobs:
    """Runs Python under mpiexec, in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder
        self.mpiexec = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        if not self.mpiexec:
            pytest.skip("needs mpiexec: pip install mpich")

    @contextmanager
    def started(self, ranks, *arguments):
        command = [self.mpiexec, "-n", str(ranks), sys.executable, *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.folder, encoding="utf-8", **pipes) as job:
            try:
                yield job
            finally:
                job.terminate()  # mpiexec passes this on to its ranks

    def run(self, ranks, *arguments):
        with self.started(ranks, *arguments) as job:
            out, err = job.communicate(timeout=PATIENCE)
        err = "".join(line for line in err.splitlines(True) if not line.startswith("mdpkit is compiling"))
        return subprocess.CompletedProcess(job.args, job.returncode, out, err)

    def solve(self, ranks, *arguments):
        return self.run(ranks, "-c", COMMAND, "solve", *arguments, "--mpi")

    def check(self, ranks, *names):
        """Run checks from on_every_rank.py."""
        job = self.run(ranks, "-m", "mpi4py", Path(__file__).with_name("on_every_rank.py"), *names)
        assert (job.returncode, job.stdout.split()) == (0, list(names)), job.stderr


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Jobs(tmp_path)
