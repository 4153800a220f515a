"""What a name alone says about a file or a variable."""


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
_DATA_ENDINGS = (".sqlite", ".sqlite3", ".db", ".sql", ".dump", ".tfstate", ".rdb", ".duckdb", ".kdbx")

_SECRET_NAMES = words(""".env .envrc .netrc _netrc .pgpass .my.cnf .npmrc .pypirc .git-credentials .htpasswd
    .vault-token credentials credentials.json credentials.toml credentials.db secrets.json secrets.yml secrets.yaml
    secrets.toml master.key kubeconfig .s3cfg .boto .dockercfg shadow gshadow environ auth.json .credentials.json
    wallet.dat .bash_history .zsh_history terraform.tfstate terraform.tfvars local_substrate.yaml .secrets secrets""")
_SECRET_ENDINGS = (".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".kdbx", ".ppk", ".env", ".keychain-db")
_SECRET_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube", ".azure", ".docker", ".config/gcloud", ".config/gh",
                   ".password-store", ".mozilla", "google-chrome", "Keychains", "run/secrets")  # fmt: skip
_PUBLIC_WORDS = words("pub example sample template dist public cert ca fullchain chain known hosts crt cacert")


def parts_of(name: str) -> list[str]:
    """`db:dropAll` gives db, drop and all."""
    if not name.islower() and not name.isupper():
        name = "".join(f" {b}" if b.isupper() and a.islower() else b for a, b in zip(" " + name, name, strict=False))
    return "".join(letter if letter.isalnum() else " " for letter in name).lower().split()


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
    if is_secret_file(path) or any(ending + "." in path + "." for ending in _DATA_ENDINGS):
        return bool({"test", "tmp", "temp", "scratch"}.intersection(parts_of(parts[-1])))
    # Deeper in a project, debug.py and temp_sensor.c are more likely to be source.
    return path.endswith(_LEFTOVER_ENDINGS) or (len(parts) == 1 and not _SCRATCH_WORDS.isdisjoint(parts_of(path)[:1]))


def is_secret_file(path: str) -> bool:
    if len(path) > 1000 or "\n" in path or "://" in path:
        return False
    name = path.rstrip("/").rpartition("/")[2].rstrip("*")
    secret = (
        name in _SECRET_NAMES
        or name.endswith(_SECRET_ENDINGS)
        or name.startswith((".env.", "id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", "service-account", "client_secret"))
        or any(f"/{folder}/" in f"/{path}/" for folder in _SECRET_FOLDERS)
    )
    if name in ("shadow", "environ", "secrets", "credentials") and "/" not in path:
        return False
    return secret and not _PUBLIC_WORDS.intersection(parts_of(name)) and not path.endswith(".ssh/config")


def is_secret_variable(name: str) -> bool:
    parts = name.upper().split("_")
    if {"PUBLIC", "FILE", "PATH", "ID", "NAME"}.intersection(parts):
        return False
    return bool({"SECRET", "TOKEN", "PASSWORD", "PASSWD", "APIKEY"}.intersection(parts)) or (
        len(parts) > 1 and parts[-1] == "KEY"
    )
