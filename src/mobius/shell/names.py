"""What a name alone says about a file or a variable."""

from mobius.secrets import is_secret_file


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CACHES = words("""node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .eggs .hypothesis .venv venv
    .next .nuxt .svelte-kit .turbo .parcel-cache .gradle .sass-cache .nyc_output htmlcov .ipynb_checkpoints .angular
    bower_components .dart_tool .docusaurus .vite .astro .expo DerivedData .cache .stack-work .zig-cache CMakeFiles
    .pnpm-store .import_linter_cache .DS_Store Thumbs.db .coverage .eslintcache""")
"""Folders and files that a tool makes again, wherever they are."""
OUTPUTS = words("""build dist target out _build obj bin coverage tmp temp .tmp cache logs log vendor Pods deps site
    _site .output .terraform storybook-static test-results playwright-report generated scratch .serverless cdk.out""")
"""Usually the same, but these names also serve for source, so git has the last word."""
_MADE_ENDINGS = (".pyc", ".pyo", ".o", ".obj", ".class", ".egg-info", ".tsbuildinfo", ".swp", "~", ".tmp", ".temp")
_LEFTOVER_ENDINGS = (".log", ".orig", ".rej", ".bak", ".out", ".pid", ".prof", ".so", ".whl", ".map", ".lock")
_SCRATCH_WORDS = words("tmp temp scratch repro reproduce reproduction debug nohup")
_BACKUP_WORDS = words("backup backups bak dump dumps snapshot snapshots restore")
_DATA_ENDINGS = (".sqlite", ".sqlite3", ".db", ".sql", ".dump", ".tfstate", ".rdb", ".duckdb", ".kdbx")

_MACHINE_SECRETS = words("shadow gshadow environ auth.json .bash_history .zsh_history")
"""In a project these names may be source, which is why `mobius.secrets` leaves them out."""
_SECRET_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube", ".azure", ".docker", ".config/gcloud", ".config/gh",
                   ".password-store", ".mozilla", "google-chrome", "Keychains", "run/secrets")  # fmt: skip
_PUBLIC = (".pub", ".crt", "known_hosts", ".ssh/config", ".example", "Dockerfile", "/ca.pem", "cert.pem", "chain.pem",
           "public.pem", "pub.pem", "public.key", "pub.key")  # fmt: skip


def parts_of(name: str) -> list[str]:
    """`db:dropAll` gives db, drop and all."""
    if not name.islower() and not name.isupper():
        name = "".join(f" {b}" if b.isupper() and a.islower() else b for a, b in zip(" " + name, name, strict=False))
    return "".join(letter if letter.isalnum() else " " for letter in name).lower().split()


def is_backup(path: str) -> bool:
    return not _BACKUP_WORDS.isdisjoint(parts_of(path))


def is_cache(path: str) -> bool:
    parts = path.split("/")
    return path.endswith(_MADE_ENDINGS) or any(part in CACHES or part.endswith(".egg-info") for part in parts)


def is_disposable(path: str, *, ignored: bool) -> bool:
    """Whether a file that git doesn't track is scratch, or can be made again. `path` is relative to its project."""
    parts = path.rstrip("/").split("/")
    if is_cache(path):
        return True
    if OUTPUTS.intersection(parts if ignored or path.endswith("/") else parts[:-1]):
        return ignored or parts[0] in OUTPUTS - {"bin", "site", "vendor", "deps"}
    if is_secret_path(path) or any(ending + "." in path + "." for ending in _DATA_ENDINGS):
        return bool({"test", "tmp", "temp", "scratch"}.intersection(parts_of(parts[-1])))
    # Deeper in a project, debug.py and temp_sensor.c are more likely to be source.
    return path.endswith(_LEFTOVER_ENDINGS) or (len(parts) == 1 and not _SCRATCH_WORDS.isdisjoint(parts_of(path)[:1]))


def is_secret_path(word: str) -> bool:
    """Whether a command's argument names a secret file, or a place where the machine keeps credentials."""
    if len(word) > 1000 or "\n" in word or "://" in word or (word.isalpha() and word != "kubeconfig"):
        return False
    path = word.rstrip("/").rstrip("*")
    return not f"/{path}".endswith(_PUBLIC) and (
        is_secret_file(path)
        or path.rpartition("/")[2] in _MACHINE_SECRETS
        or any(f"/{folder}/" in f"/{path}/" for folder in _SECRET_FOLDERS)
    )


def is_secret_variable(name: str) -> bool:
    parts = name.upper().split("_")
    if {"PUBLIC", "FILE", "PATH", "ID", "NAME"}.intersection(parts):
        return False
    return bool({"SECRET", "TOKEN", "PASSWORD", "PASSWD", "APIKEY"}.intersection(parts)) or (
        len(parts) > 1 and parts[-1] == "KEY"
    )
