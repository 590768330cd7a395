"""The proxy and the certificates of every connection that Homeroom makes."""

import ipaddress
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import truststore

# What a child process needs to get out as Homeroom does.
VARIABLES = (
    *(name for upper in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY") for name in (upper, upper.lower())),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)
UNTRUSTED = (
    "has no certificate that this machine trusts. Check its address, or name its authority's file in SSL_CERT_FILE."
)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    # A proxy cannot reach this machine's loopback, and must not see its prompts.
    if parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme.replace("ws", "http"), proxies.get("all"))
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def has_a_proxy() -> bool:
    return bool(getproxies().keys() & {"http", "https", "all"})


def certificates() -> ssl.SSLContext:
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def is_private(url: str) -> bool:
    """On this machine or its own network, judged by the address alone."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".lan"))
