"""What the server is measured against. Each runs in a process of its own: `bare FOLDER PORT`, or `hcom FOLDER`."""

import asyncio
import json
import sqlite3
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

HCOM_ROUNDS = 25


def bare(folder: Path, port: int) -> None:
    """uvicorn with no framework: a POST makes one durable commit and wakes the one waiter."""
    import uvicorn

    database = sqlite3.connect(folder / "bare.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE posts (body)")
    posts: asyncio.Queue[bytes] = asyncio.Queue()

    async def app(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["method"] == "POST":
            body = (await receive())["body"]
            database.execute("INSERT INTO posts VALUES (?)", [body])
            posts.put_nowait(body)
        else:
            body = await posts.get()
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]})
        await send({"type": "http.response.body", "body": body})

    uvicorn.run(app, port=port, lifespan="off", log_level="error", timeout_keep_alive=60)


def hcom(folder: Path) -> float:
    """Milliseconds from starting `hcom send` until a listener that was already waiting has printed the message."""
    program = str(Path(sys.executable).with_name("hcom"))
    env = {"HOME": str(folder), "HCOM_DIR": str(folder / "hcom"), "HCOM_DISABLE_UPDATE": "1", "PATH": "/usr/bin:/bin"}

    def start(*args: str) -> "subprocess.Popen[bytes]":
        return subprocess.Popen([program, *args], env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    for name in "anna", "bobo":
        start("start", "--as", name).communicate()
    samples = []
    for _ in range(HCOM_ROUNDS):
        with start("listen", "10", "--name", "bobo", "--json") as listener:
            assert listener.stdout
            time.sleep(0.25)
            began = time.perf_counter()
            with start("send", "@bobo", "--name", "anna", "--", "x" * 500) as sender:
                heard = listener.stdout.readline()
                samples.append(time.perf_counter() - began)
                sender.communicate()
            assert json.loads(heard)["text"] == "x" * 500
    return statistics.median(samples) * 1000


if __name__ == "__main__":
    if sys.argv[1] == "bare":
        bare(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        print(hcom(Path(sys.argv[2])))
