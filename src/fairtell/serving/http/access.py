"""Who is let in: with a key its holders, and without one only the user who runs the server."""

import base64
import hmac
import ipaddress
import os
import re
from array import array
from contextlib import suppress
from pathlib import Path

from starlette.datastructures import Headers
from starlette.types import Scope

from fairtell.errors import BadField

KEY_VARIABLE = "FAIRTELL_API_KEY"
NO_KEY, FORBIDDEN = 401, 403
OF_A_PROXY = ("forwarded", "x-forwarded-", "x-real-ip", "via")  # how the names of its headers start
LINKED_TO = ("/", "/docs")  # from any page

Address = tuple[str, int]


class Refused(BadField):
    """A fault with a status of its own."""

    def __init__(self, status: int, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.status = status


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.rstrip(".").rpartition(".")[2] == "localhost"


class Gate:
    def __init__(self, key: bytes, address: str, name: str) -> None:
        """The server listens on `address`, and was told to as `name`. `key` may be empty."""
        self.key, self.address, self.name = key, address, name.lower()
        self.admitted: dict[Address, Address] = {}

    def refused(self, scope: Scope) -> Refused | None:
        headers = Headers(scope=scope)
        if self.key:
            if hmac.compare_digest(_offered_key(headers), self.key):
                return None
            problem = f"must be `Bearer KEY`, with the server's {KEY_VARIABLE}."
            return Refused(NO_KEY, "authorization", f"{problem} In a browser, it is the password")
        if not is_loopback(self.address):
            return Refused(NO_KEY, "server", f"listens beyond loopback, so start it with {KEY_VARIABLE} set")
        # Any web page can point a name of its own at 127.0.0.1, and then read the replies.
        for name in ("host", "origin") if scope["path"] in LINKED_TO else ("host", "origin", "referer"):
            if not self._is_here(headers.get(name, "localhost")):
                return Refused(FORBIDDEN, name, f"must be localhost, unless the server has a {KEY_VARIABLE}")
        # nginx rewrites Host and adds no header, but may speak HTTP/1.0, as no browser or curl does.
        if scope["http_version"] == "1.0" or any(name.startswith(OF_A_PROXY) for name in headers):
            return Refused(FORBIDDEN, "server", f"is behind a proxy, so start it with {KEY_VARIABLE} set")
        # Whatever it speaks, a proxy's workers usually run as a user of their own.
        if not self._is_ours(scope["client"], scope["server"][1]):
            problem = f"is a proxy or another user's program, so start the server with {KEY_VARIABLE} set"
            return Refused(FORBIDDEN, "client", problem)
        return None

    def _is_here(self, place: str) -> bool:
        """Of a host with its port, or of a URL."""
        host = re.sub(r":\d*$", "", re.sub(r"^\w+://", "", place).partition("/")[0]).strip("[]").lower()
        return is_loopback(host) or host == self.name

    def _is_ours(self, client: Address, port: int) -> bool:
        """Asking takes milliseconds, so it is done once for a connection, whose requests share one tuple."""
        if self.admitted.get(client) is not client:
            if (owner := _owner(client, port)) is not None and owner != os.geteuid():
                return False
            self.admitted[client] = client
        return True


def _owner(client: Address, port: int) -> int | None:
    """The user whose socket on this machine is connected to `port`. Only Linux tells."""
    host = "".join(f"{word:08X}" for word in array("I", ipaddress.ip_address(client[0]).packed))
    row = rf"{host}:{client[1]:04X} \w+:{port:04X}(?: +\S+){{4}} +(\d+) +\d+ [1-9]"  # with an inode, so open
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            if found := re.search(row, Path("/proc/net", table).read_text()):
                return int(found[1])
    return None


def _offered_key(headers: Headers) -> bytes:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(token).partition(b":")[2]
    return token.encode("latin-1").strip() if scheme.lower() == "bearer" else b""
