import pytest

from mobius.secrets import is_secret_file, redact

TAIL = "a1B2c3D4" * 5


@pytest.mark.parametrize(
    ("before", "secret"),
    [
        ("key ", "AKIA" + "ABCD1234" * 2),
        ("", f"ghp_{TAIL}"),
        ("export X=", f"sk-ant-api03-{TAIL}"),
        ("", f"xoxb-{TAIL}"),
        ("", f"AIza{TAIL[:35]}"),
        ("", f"eyJ{TAIL}.{TAIL}.{TAIL}"),
        ("Authorization: Bearer ", TAIL),
        ('"client_secret": "', TAIL),
        ("AWS_SECRET_ACCESS_KEY = ", f"{TAIL}/+"),
        ("", f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{TAIL}\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_secrets_are_redacted(before, secret):
    assert redact(f"{before}{secret} and more") == f"{before}[redacted] and more"


def test_a_password_in_an_address():
    assert redact("postgresql://app:hunter2@db/app") == "postgresql://app:[redacted]@db/app"


@pytest.mark.parametrize(
    "text",
    [
        "token = make_token_v2_for(user)",
        "max_tokens = 1000000000000",
        "password = os.environ['DB_PASSWORD']",
        "git checkout task-force-on-naming-things-well",
        "postgresql://app:${PASSWORD}@db/app and http://localhost:8000/@me",
        "commit 3f2a9c1d5e7b3f2a9c1d5e7b3f2a9c1d5e7b3f2a",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert redact(text) == text


def test_secret_files():
    assert all(map(is_secret_file, [".env", "api/.env.local", "deploy/server.PEM", "id_ed25519"]))
    assert not any(map(is_secret_file, [".env.example", "secrets.py", "keys.md", "id_ed25519.pub"]))
    assert all(
        map(is_secret_file, ["ca.key", "cert-key.pem", "example.com.pem", "id_rsa_work", "client_secret_1.json"])
    )
    assert not any(map(is_secret_file, ["example.env", "id_rsa.py", "auth.json", ".docker/app.conf"]))
