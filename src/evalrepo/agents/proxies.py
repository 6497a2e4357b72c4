"""The proxy that the environment's variables name for an address."""

from contextlib import suppress
from importlib import import_module
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

from evalrepo.agents.protocol import AgentFailure


def proxy_address(url: httpx.URL) -> str | None:
    proxies = getproxies()
    listed = any(_covers(entry.strip(), url) for entry in proxies.get("no", "").split(","))
    if listed or proxy_bypass(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    return proxies.get(url.scheme) or proxies.get("all")


def _covers(entry: str, url: httpx.URL) -> bool:
    """The entries of NO_PROXY that curl or httpx know, and urllib does not."""
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry, strict=False)
    scheme, _, place = entry.lower().rstrip("/").rpartition("://")
    hosts = {f"[{url.host}]"} if ":" in url.host else {url.host, url.raw_host.decode()}
    port = url.port or (443 if url.scheme == "https" else 80)
    place = place.removesuffix(f":{port}")
    ending = place[1:] if place.startswith("*") else f".{place.lstrip('.')}"
    named = bool(place) and any(host == place or host.endswith(ending) for host in hosts)
    return named and scheme in ("", "all", url.scheme)


def proxy_at(address: str | None) -> httpcore.Proxy | None:
    if not address:
        return None
    try:
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
        if proxy.url.scheme.startswith("socks"):
            import_module("socksio")  # httpcore needs it, and would say so only at the first request
    except (ValueError, ImportError, httpx.InvalidURL) as error:
        raise AgentFailure(f"the proxy settings cannot be used ({type(error).__name__})") from None
    return httpcore.Proxy(str(proxy.url), proxy.raw_auth)
