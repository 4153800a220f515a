"""Recognise secrets in text and in file names."""

import re

REDACTED = "[redacted]"

_VALUE = r"(?=[\w+/=.~!@#%^&*-]{0,200}\d)[\w+/=.~!@#%^&*-]{12,}+(?![(\[])"
_NAME_END = r"[\w-]{0,30}[\"']?[ \t]{0,3}[:=][ \t]{0,3}[\"']?"

# Each pattern is tried only on text that holds one of its cues, which keeps an ordinary post cheap.
# Group 1 is the part that stays.
_PATTERNS = {
    ("private key",): r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{1,50}-----|\Z)",
    ("akia", "asia"): r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"()\b(?:gh[pousr]_|github_pat_)\w{20,}",
    ("sk-", "glpat-", "pypi-"): r"()\b(?:sk|glpat|pypi)-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}",
    ("k_live_", "k_test_", "whsec_"): r"()\b(?:[sr]k_(?:live|test)_|whsec_)\w{16,}",
    ("xox",): r"()\bxox[abeprs]-[\w-]{10,}",
    ("hooks.slack.com",): r"(hooks\.slack\.com/services/)[\w/]{20,}",
    ("aiza",): r"()\bAIza[\w-]{35}",
    ("hf_", "npm_", "mob_"): r"()\b(?:(?:hf|npm)_[A-Za-z0-9]{30,}|mob_[\w-]{40,})",
    ("eyj",): r"()(?<![\w-])eyJ[\w-]{10,}+\.[\w-]{10,}+\.[\w-]{10,}",
    ("://",): r"(://[^\s/:@]{0,100}:)(?![$<{*])[^\s/@]{1,200}(?=@)",
    ("bearer ", "basic "): rf"(?i)(\bbearer |authorization: basic ){_VALUE}",
    ("passw", "secret", "token", "_key", "-key", "apikey"): (
        rf"(?i)((?:passw(?:or)?d|secret|token(?!s|iz)|(?:api|access|private)[_-]?key){_NAME_END}){_VALUE}"
    ),
}

_SECRET_NAMES = (
    *(".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".htpasswd"),
    *(".vault-token", ".s3cfg", ".boto", ".dockercfg", ".secrets", "kubeconfig", "wallet.dat", "local_substrate.yaml"),
    *("credentials", "credentials.json", ".credentials.json", "credentials.toml", "credentials.db"),
    *("secret", "secrets", "secrets.json", "secrets.yml", "secrets.yaml", "secrets.toml", "secrets.txt"),
)
_SECRET_ENDINGS = (
    *(".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".keychain-db"),
    *(".tfstate", ".tfvars"),
)
_SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_TEMPLATES = (".example", ".sample", ".template", ".dist", "example.env", "sample.env", "template.env")


def redact(text: str) -> str:
    lowered = text.lower()
    for cues, pattern in _PATTERNS.items():
        for cue in cues:
            if cue in lowered:
                text = re.sub(pattern, rf"\1{REDACTED}", text)
                break
    return text


def holds_secret(text: str) -> bool:
    return redact(text) != text


def is_secret_file(path: str) -> bool:
    """By its name alone. The gate asks on every tool call, so nothing here is compiled."""
    name = path.rpartition("/")[2].lower()
    if name.endswith(_TEMPLATES):
        return False
    return (
        name in _SECRET_NAMES
        or name.endswith(_SECRET_ENDINGS)
        or name.startswith(".env.")
        or (name.startswith(_SSH_KEYS) and name.partition(".")[2] in ("", "bak", "old", "orig"))
        or (name.startswith(("service-account", "client_secret")) and name.endswith(".json"))
    )
