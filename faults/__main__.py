"""python -m faults [--postgres] [--faults N] [--seed N]"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from faults.campaign import Campaign
from faults.checker import check, lost_in_the_gap
from faults.plants import PLANTS

_UNSHARED = "MOBIUS_FAULTS_UNSHARED"


def main() -> int:
    parser = argparse.ArgumentParser("python -m faults", description="Run Mobius under faults, and check its history.")
    parser.add_argument("--postgres", action="store_true", help="on a private PostgreSQL server, instead of SQLite")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--full-disks", action="store_true", help="also fill small private disks; needs root")
    parser.add_argument("--plant", action="append", default=[], choices=PLANTS, help="a bug for the checker to find")
    asked = parser.parse_args()
    if asked.full_disks and os.environ.pop(_UNSHARED, "") != str(os.getpid()):
        command = ["unshare", "--mount", sys.executable, "-m", "faults", *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {_UNSHARED: str(os.getpid())})

    folder = Path(tempfile.mkdtemp(prefix="mobius-faults-"))
    folder.chmod(0o711)  # PostgreSQL may run as another user
    print(f"The diary and each process's output: {folder}/logs", file=sys.stderr)
    with ExitStack() as stack:
        campaign = Campaign(stack, folder, asked.seed, asked.postgres, asked.full_disks, asked.plant)
        campaign.run(asked.faults, lambda line: print(line, file=sys.stderr))
    history = campaign.history
    violations = check(history)
    result = {
        "seed": asked.seed,
        "faults": campaign.injected.total(),
        "by_kind": dict(sorted(campaign.injected.items())),
        "tickets": len(history.orders),
        "turns": sum(post.kind == "turn" for posts in history.threads.values() for post in posts),
        "acknowledged_posts": sum(map(len, history.acknowledged.values())),
        "turns_killed_before_recording": lost_in_the_gap(history),
        "violations": [violation._asdict() for violation in violations],
    }
    print(json.dumps(result, indent=2))
    if violations or result["faults"] < asked.faults:
        (folder / "logs/threads.json").write_text(json.dumps(history.threads))
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
