import pytest

from tests.support.commands import mobius
from tests.support.seats import program


@pytest.mark.models
def test_two_local_models_finish_the_demo(tmp_path):
    ran = mobius("demo", "--json", cwd=tmp_path)
    assert (ran.code, ran.json["state"], ran.json["check"], ran.json["changed"]) == (0, "done", "passed", True), ran.err


def test_the_demo_says_so_when_its_agents_fail(cli, tmp_path):
    idle = [word for name in "ab" for word in ("--agent", program(tmp_path, name, "say('done')"))]
    ran = cli("demo", *idle, "--json", cwd=tmp_path)
    assert (ran.code, ran.json["check"], "didn't finish" in ran.err) == (3, "failed", True)
