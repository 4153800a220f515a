"""A real server on loopback, in this process."""

from contextlib import contextmanager
from itertools import count

import httpx2

from mobius.home import private_folder
from mobius.remote import invites
from mobius.remote.addresses import announced
from mobius.remote.link import Link
from mobius.server.context import Service
from mobius.server.listening import listen
from mobius.server.serving import serving
from tests.support.seats import job


class Served:
    def __init__(self, server):
        self.service, self.url = server.service, server.listener.address.url
        self.mobius, self.access = self.service.mobius, self.service.access
        self.http = httpx2.Client(base_url=self.url, timeout=60, verify=False, trust_env=False)
        self._numbers = count(1)

    def token(self, name=None, project=None, **scope):
        return self.access.create(name or f"user{next(self._numbers)}", project or self.mobius.project.id, **scope)

    def call(self, token, method, path, headers=None, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return self.http.request(method, path, headers=headers, **options)


@contextmanager
def served(mobius, port=0, agents=(), **tls):
    listener = listen(mobius.home, port=port, **tls)
    with announced(mobius.home, listener.address), serving(Service(mobius, agents), listener) as server:
        running = Served(server)
        with running.http:
            yield running


def open_ticket(mobius, *agents, **options):
    """The ticket `t`, with no runner. By default both of its seats, `a` and `b`, are open."""
    return mobius.tickets.open(job(*(agents or ("a=remote", "b=remote")), **options))


def invite(mobius, seat, url=None, ticket="t"):
    return str(invites.invite(mobius, ticket, seat, invites.address_for(mobius.home, url)).invite)


def joined(mobius, seat, home, url=None, ticket="t"):
    return Link.join(private_folder(home), invite(mobius, seat, url, ticket), accept=lambda _: None)


def posts(mobius, kind):
    return [post for post in mobius.tickets.log("t") if post.kind == kind]
