"""Every server here is on loopback, and every name is answered by a stub. 127.0.0.1 stands for the public internet."""

import asyncio
import socket

import aiohttp
import pytest
from aiohttp import web

from bot.app.config import Config
from orchestration.base.errors import Refusal
from orchestration.files import links
from tests.fakes.documents import pdf

PUBLIC, PRIVATE = "127.0.0.1", "127.0.0.2"


@pytest.fixture
async def site(monkeypatch):
    async def handle(request):
        site.seen.append(request)
        if request.path == "/slow":
            await asyncio.Event().wait()
        if onward := request.query.get("to"):
            return web.Response(status=302, headers={"Location": onward, "Set-Cookie": "a=b"})
        return {
            "/loop": lambda: web.Response(status=302, headers={"Location": "/loop"}),
            "/private": lambda: web.Response(status=401),
            "/form": lambda: web.Response(text="<input type='password'>", content_type="text/html"),
            "/huge": lambda: web.Response(body=b"x" * 11 * 2**20),
            "/paper": lambda: web.Response(body=pdf("Rent"), content_type="application/pdf"),
        }.get(request.path, lambda: web.Response(text="<p>Hi</p>", content_type="text/html", headers=dated))()

    async def resolve(_, host, port=0, family=0):
        address = site.answers.pop(0) if site.answers else PRIVATE if host == "inside.test" else PUBLIC
        return [{"hostname": host, "host": address, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    def site(path, host="docs.test"):
        return f"http://{host}:{port}{path}"

    dated, site.seen, site.answers = {"Last-Modified": "Fri, 01 Jan 2027 00:00:00 GMT"}, [], []
    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, PUBLIC, 0).start()
    await web.TCPSite(runner, PRIVATE, port := runner.addresses[0][1]).start()
    monkeypatch.setattr(aiohttp.resolver.DefaultResolver, "resolve", resolve)
    monkeypatch.setattr(links, "is_public", lambda address: address == PUBLIC)
    yield site
    await runner.cleanup()
    assert all(request.host.split(":")[0] == "docs.test" for request in site.seen)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"),
    ],
)
def test_no_inner_address_counts_as_public(address):
    assert not links.is_public(address) and links.is_public("93.184.216.34") and links.is_public("2606:2800::1")


def test_links_are_found_as_people_write_them():
    text = "See https://a.test/x_(y), (https://b.test/?q=1). 看https://c.test/中文。 Not `https://d.test` or e.test"
    assert links.written_in(text) == ["https://a.test/x_(y)", "https://b.test/?q=1", "https://c.test/中文"]
    *pages, rest = links.attachments([f"https://u:pw@a.test/{n}?key=secret" for n in range(7)])
    assert [page.name for page in pages] == [f"a.test/{n}" for n in range(5)] and "a.test/5, a.test/6" in rest.problem


async def test_a_page_comes_with_its_date_and_no_cookie_or_password_goes_out(site):
    assert await links.fetch("it", site("/?to=/page", "ann:secret@docs.test")) == (b"<p>Hi</p>", ".html", 1798761600)
    assert not any(request.headers.keys() & {"Cookie", "Authorization"} for request in site.seen)
    assert (await links.fetch("it", site("/paper")))[1] == ".pdf"


async def test_an_inner_address_is_never_connected_to(site):
    for address in (site("/", "inside.test"), site("/", PRIVATE), site(f"/?to={site('/', 'inside.test')}")):
        with pytest.raises(Refusal, match="Only public addresses"):
            await links.fetch("it", address)


async def test_the_address_that_is_checked_is_the_one_that_is_used(site):
    site.answers += [PRIVATE, PUBLIC]
    with pytest.raises(Refusal, match="Only public addresses"):
        await links.fetch("it", site("/"))
    assert not site.seen and site.answers == [PUBLIC]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/private", "needs a sign-in"),
        ("/form", "needs a sign-in"),
        ("/?to=/users/sign_in", "needs a sign-in"),
        ("/?to=file:///notes.txt", "other than a web page"),
        ("/loop", "redirects over"),
        ("/huge", "limit of 10 MB"),
        ("/slow", "did not arrive"),
    ],
)
async def test_a_page_that_is_not_read_says_why(site, monkeypatch, path, cause):
    monkeypatch.setattr(links, "SECONDS", 0.05 if path == "/slow" else 60)
    with pytest.raises(Refusal, match=cause):
        await links.fetch("it", site(path))


@pytest.mark.parametrize(
    ("setting", "proxy", "fetched"),
    [(None, False, True), (None, True, False), (False, False, False), (True, True, True)],
)
def test_fetching_is_on_unless_it_is_turned_off_or_there_is_a_proxy(monkeypatch, setting, proxy, fetched):
    monkeypatch.setattr(
        "orchestration.base.network.getproxies", lambda: {"https": "http://proxy.test"} if proxy else {}
    )
    (page,) = Config(fetch_links=setting).pages_at(["https://docs.test"])
    assert bool(links.address_of(page)) == fetched == (not page.problem)


def test_an_address_ends_where_the_sentence_goes_on_and_its_name_keeps_no_query():
    assert links.written_in("请看https://a.test/x这个 https://a.test/q?a[]=1") == [
        "https://a.test/x",
        "https://a.test/q?a[]=1",
    ]
    assert links.attachments(["https://a.test?to=bo@b.test&t=1"])[0].name == "a.test"
