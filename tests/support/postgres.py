"""A private PostgreSQL server, reached only through a socket in its own folder."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

from mobius.store.database import open_database


def quick_folder():
    """In memory where there is room, since each test makes and drops a database of some 300 files."""
    memory = Path("/dev/shm")
    return memory if memory.is_dir() and shutil.disk_usage(memory).free > 2**30 else None


def program(name):
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    found = str(debian[-1]) if debian else shutil.which(name)
    assert found, "PostgreSQL is not installed. On Debian, run .ci/install-postgres"
    return found


class Cluster:
    def __init__(self, parent=None, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="mobius-pg-", dir=parent))
        self.data, self.log, self.server = self.folder / "data", self.folder / "log", None
        self._settings = {"listen_addresses": "", "unix_socket_directories": self.folder} | settings
        self._numbers = itertools.count(1)
        self._as = {"cwd": self.folder}
        if os.geteuid() == 0:  # which the server refuses to be
            owner = pwd.getpwnam("postgres")
            os.chown(self.folder, owner.pw_uid, owner.pw_gid)
            self._as |= {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}

    def __enter__(self):
        options = ["--username=mobius", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync", "--wal-segsize=1"]
        subprocess.run([program("initdb"), *options, self.data], check=True, stdout=subprocess.DEVNULL, **self._as)
        self.start()
        self.sql("CREATE DATABASE migrated")
        open_database(self.folder, self.url("migrated")).close()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://mobius@/{name}?host={self.folder}"

    def sql(self, statement, database="postgres"):
        with closing(psycopg.connect(self.url(database), autocommit=True)) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def create(self, template="migrated"):
        """A new database's name."""
        name = f"forge{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def drop(self, name):
        self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def start(self):
        """Start it unless it runs, and wait until it answers. After a crash, the first tries may find old processes."""
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        deadline = time.monotonic() + 120
        while True:
            if not self.server or self.server.poll() is not None:
                with self.log.open("ab") as log:
                    command = [program("postgres"), "-D", self.data, *settings]
                    self.server = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
            try:
                return self.sql("SELECT 1")
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, self.log.read_text()[-2000:]
                time.sleep(0.03)

    def stop(self, how=signal.SIGINT):
        """SIGINT shuts it down in order, SIGQUIT at once, and SIGKILL is a crash."""
        if self.server.poll() is None:
            self.server.send_signal(how)
            self.server.wait()
