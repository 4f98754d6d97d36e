"""A real PostgreSQL server on loopback, started once for each test process."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from bide.settings import Home
from support.daemon import run_once


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if found[-1] is None:
        pytest.fail("The PostgreSQL server is not installed. `make test` installs it.")
    return Path(found[-1]).resolve().parent


class Postgres:
    def __enter__(self):
        self._port = free_port()
        self.url = f"postgresql://bide@127.0.0.1:{self._port}"
        self._folder = tempfile.mkdtemp()
        # PostgreSQL refuses to run as root, and nobody else may enter pytest's temporary folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "bide", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-F -h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._run("pg_ctl", "start", "-w", "-l", f"{self._folder}/log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self, like="template1"):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return f"{self.url}/{name}"

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute(self, statement):
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [_programs() / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def migrated_postgres(postgres, tmp_path_factory):
    url = postgres.new_database()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BIDE_DATABASE_URL", url)
        run_once(Home(tmp_path_factory.mktemp("migrating")))
    return url


@pytest.fixture
def daemon_postgres_url(postgres, migrated_postgres):
    """With its tables made already, which saves a daemon most of its start."""
    url = postgres.new_database(like=migrated_postgres)
    yield url
    postgres.drop(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres_url")
