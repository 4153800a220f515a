"""A real server on loopback, in this process."""

from contextlib import contextmanager
from itertools import count

import httpx2

from mobius.remote.addresses import announced
from mobius.server.context import Service
from mobius.server.listening import listen
from mobius.server.serving import serving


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
