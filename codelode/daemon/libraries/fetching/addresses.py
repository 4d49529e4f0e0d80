"""What may be reached: public addresses, and the hosts in the user's own settings."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from httpx2 import URL, InvalidURL

from codelode.contract.settings import HOST, Settings
from codelode.daemon.libraries.fetching.failures import FetchError, RefusedError

PORTS = {"http": 80, "https": 443}
UNICAST, NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# Not public, though `is_global` says so in some or all versions of Python. The second is Azure's host agent.
SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "168.63.129.16/32", "2002::/16", "3fff::/20")]


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse(url: str, base: str = "") -> URL:
    """Drops the fragment and any login, so that neither is ever sent or stored."""
    try:
        parsed = URL(base).join(url.strip()) if base else URL(url.strip())
        if parsed.scheme not in PORTS or not parsed.host or not 0 <= (parsed.port or 0) < 2**16:
            raise FetchError("not an http or https URL")
        return parsed.copy_with(userinfo=b"", fragment=None)
    except (InvalidURL, ValueError):
        raise FetchError("not a valid URL") from None


def origin_of(url: URL) -> Origin:
    return Origin(url.scheme, url.raw_host.decode().lower(), url.port or PORTS[url.scheme])


def is_trusted(origin: Origin, settings: Settings) -> bool:
    if any(origin == origin_of(parse(url)) for url in (settings.registry_url, *settings.package_hosts.values())):
        return True
    return any(
        entry["host"].strip("[]").lower() == origin.host and int(entry["port"] or origin.port) == origin.port
        for entry in map(HOST.fullmatch, settings.allow_hosts)
        if entry
    )


def public_addresses(origin: Origin) -> list[str]:
    """The resolver's answer is judged, not the name, so no spelling of an address gets past."""
    addresses = resolve(origin.host, origin.port)
    if not all(map(is_public, addresses)):
        raise RefusedError(f"{origin.authority} is not a public address, and is not in `allow_hosts`")
    return addresses


def resolve(host: str, port: int) -> list[str]:
    """IPv4 comes first, because many networks drop IPv6 silently."""
    try:
        answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise FetchError(f"the host {host} was not found") from None
    return sorted(dict.fromkeys(str(answer[4][0]) for answer in answers), key=lambda address: ":" in address)


def is_public(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in NAT64:
            address = IPv4Address(address.packed[-4:])
        elif address not in UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in block for block in SPECIAL)
