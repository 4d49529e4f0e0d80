"""Fetching docs, from servers on the loopback address that these tests start."""

import gzip
import itertools
import os
import shutil
import socket
import ssl
import subprocess
import tarfile
import time
from email.utils import formatdate

import pytest
from docs_servers import DocsSite, Internet, Reply, Wire, html, redirect, tar_gz
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import load_settings
from codelode.daemon.libraries.fetching import addresses, markup, pages, versions, web
from codelode.daemon.libraries.fetching.orders import catalogue, harvest
from codelode.daemon.libraries.records import Order, Page

TOKEN = "s3cret-Token"
GUIDE = {"guide/start.md": "# Start\n\nInstall it.\n", "api.md": "# API\n\nCall it.\n"}


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """The names that were resolved. `docs.test` is the loopback address, and no name reaches a real resolver."""
    real, names = socket.getaddrinfo, []

    def resolve(host, port, family=0, type=0, proto=0, flags=0):
        names.append(host)
        host = "127.0.0.1" if host in ("docs.test", "localhost") else host
        answers = real(host, port, family, type, proto, socket.AI_NUMERICHOST)
        assert all(answer[4][0].endswith("127.0.0.1") for answer in answers)
        return answers

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("CODELODE_")]:
        monkeypatch.delenv(name)
    return names


@pytest.fixture
def net():
    with Internet(TOKEN) as internet:
        yield internet


@pytest.fixture
def stranger():
    """A server that no setting allows."""
    with DocsSite({"/page.md": "# Private\n"}) as site:
        yield site


def fetch(net, order, **settings):
    return harvest(order, net.settings(**settings), lambda done, known: None)


def failure(net, order, code=Code.FETCH_FAILED, **settings):
    with pytest.raises(CodelodeError) as caught:
        fetch(net, order, **settings)
    assert caught.value.code == code
    assert TOKEN not in str(caught.value)
    return caught.value.message


def at(url):
    return Order("url", "demo", "1.0", url=url)


def discovered(version="", ecosystem="pypi", name="demo"):
    return Order("discover", name, version, ecosystem)


def registered(version="", name="demo"):
    return Order("registry", name, version)


def texts(result):
    return {page.path: page.content.decode() for page in result.pages}


def converted(page):
    return markup.read(web.Download("http://docs.test/a", page.encode(), "text/html", None)).text


# Discovery


def test_sources_are_preferred_in_order(net):
    net.packages.publish("pypi", "demo", "3.0", f"{net.site.url}/docs/", "# Demo\n\nRead me.\n")
    net.site.routes |= {"/docs/": html("Home", "<p>Welcome.</p>"), "/llms-full.txt": "# All\n\nOf it.\n"}
    net.site.llms(GUIDE, "/docs/")
    for source, path, expected in [
        ("llms-full.txt", "/llms-full.txt", {"llms-full.md": "# All\n\nOf it.\n"}),
        ("llms.txt", "/docs/llms.txt", GUIDE),
        ("site", "/docs/", {"index.md": "# Home\n\nWelcome.\n"}),
    ]:
        result = fetch(net, discovered())
        assert (result.source, result.version, result.failures, texts(result)) == (source, "3.0", {}, expected)
        del net.site.routes[path]
    result = fetch(net, discovered())
    assert (result.source, texts(result)) == ("readme", {"README.md": "# Demo\n\nRead me.\n"})
    assert result.failures == {f"{net.site.url}/docs/": "HTTP 404"}


@pytest.mark.parametrize(
    ("served", "wanted", "label", "version"),
    [
        (["2.4.1", "2.4"], "2.4.1", "2.4.1", "2.4.1"),
        (["2.4.x"], "2.4.1", "2.4.x", "2.4.1"),
        (["v2"], "2.4.1", "v2", "2.x"),
        (["2.3"], "2.4.1", "latest", "3.0"),
        (["stable"], "3.0", "stable", "3.0"),
    ],
)
def test_the_wanted_version_is_sought_and_the_found_one_is_named(net, served, wanted, label, version):
    for release in ("2.4.1", "3.0"):
        net.packages.publish("pypi", "demo", release, net.site.url)
    net.site.routes |= {f"/en/{name}/": html(f"Docs of {name}") for name in [*served, "latest"]}
    net.site.routes["/"] = redirect("/en/latest/")
    result = fetch(net, discovered(wanted))
    assert (result.version, result.pages[0].title) == (version, f"Docs of {label}")


@pytest.mark.parametrize("anything", [redirect("/en/stable/"), html("The same for every path")])
def test_a_site_that_answers_for_every_version_is_not_believed(net, anything):
    net.packages.publish("pypi", "demo", "3.0", f"{net.site.url}/en/stable/")
    net.site.routes["/en/stable/"] = html("Current")
    net.site.unrouted = lambda request: anything
    result = fetch(net, discovered("2.4"))
    assert (result.version, result.pages[0].title, result.failures) == ("3.0", "Current", {})


def test_llms_files_of_another_version_or_package_are_passed_over(net):
    net.site.routes |= {"/llms-full.txt": "# Other\n", "/en/2.4/": html("Old"), "/demo/": html("Shared host")}
    net.packages.publish("pypi", "demo", "2.4", f"{net.site.url}/en/2.4/")
    net.packages.publish("pypi", "demo", "3.0", f"{net.site.url}/demo/")
    assert [fetch(net, discovered(version)).pages[0].title for version in ("2.4", "3.0")] == ["Old", "Shared host"]


@pytest.mark.parametrize(("ecosystem", "version"), [("pypi", "1.0"), ("npm", "2.0"), ("gem", "1.0"), ("cargo", "1.0")])
def test_a_readme_is_labelled_with_its_own_version(net, ecosystem, version):
    name = "@scope/demo" if ecosystem == "npm" else "demo"
    for release in ("1.0", "2.0"):
        net.packages.publish(ecosystem, name, release, "https://github.com/demo/demo#readme", f"About {release}")
    result = fetch(net, discovered("1.0", ecosystem, name))
    assert (result.source, result.version) == ("readme", version)
    assert texts(result)["README.md"].strip() == f"About {version}"


@pytest.mark.parametrize(
    ("ecosystem", "name", "version", "home", "inside"),
    [
        ("cargo", "demo", "1.0.0", "/cargo_docs/demo/1.0.0/", "struct.Cart.html"),
        ("gem", "demo", "1.0.0", "/gem_docs/gems/demo/1.0.0", "/Cart"),
        ("go", "example.org/Demo/v2", "v2.1.0", "/go_docs/example.org/Demo/v2@v2.1.0", "/cart"),
    ],
)
def test_sites_that_build_every_version_are_used(net, ecosystem, name, version, home, inside):
    net.packages.publish(ecosystem, name, version)
    net.packages.publish(ecosystem, name, version[:-1] + "9")
    net.packages.routes |= {home: html("Demo", links=[home + inside, "../other"]), home + inside: html("Cart")}
    result = fetch(net, discovered(version, ecosystem, name))
    assert (result.version, [page.title for page in result.pages], result.failures) == (version, ["Demo", "Cart"], {})


def test_bad_orders_and_unknown_packages_are_explained(net):
    assert "HTTP 404" in failure(net, discovered())
    assert "ecosystem" in failure(net, discovered(ecosystem=""), Code.BAD_ARGUMENT)
    assert "`..`" in failure(net, discovered(ecosystem="go", name="../pypi"))
    net.packages.routes["/pypi/pypi/demo/json"] = {"info": []}
    assert "not the JSON" in failure(net, discovered())


# Sites


def test_a_partial_fetch_says_what_is_missing(net):
    good = {f"{number}.md": f"# Page {number}\n" for number in range(7)}
    net.site.llms(good | {"a.md": 403, "b.md": 403, "c.md": html("Page not found")})
    progress = []
    result = harvest(at(f"{net.site.url}/llms.txt"), net.settings(), lambda *counts: progress.append(counts))
    assert (texts(result), result.version) == (good, "1.0")
    assert list(result.failures.values()) == ["HTTP 403", "HTTP 403", "an HTML page came in place of text"]
    assert (progress[0], progress[-1], list(result.raw)) == ((1, 10), (7, 10), [f"{net.site.url}/llms.txt"])


def test_a_not_found_page_is_told_from_a_page_about_that_error(net):
    about = html("404 Not Found", "<p>How to handle it.</p>" * 40)
    net.site.llms({"gone": html("404", "<p>Sorry.</p>"), "gone.md": "# Page Not Found\n", "errors": about})
    result = fetch(net, at(net.site.url))
    assert (list(texts(result)), list(result.failures.values())) == (["errors.md"], ["it is a not-found page"] * 2)


def test_an_llms_txt_may_list_others(net):
    net.site.llms({"sub/llms.txt": ""})
    net.site.llms(GUIDE, "/sub/")
    assert list(texts(fetch(net, at(f"{net.site.url}/llms.txt")))) == ["sub/guide/start.md", "sub/api.md"]


def test_a_crawl_keeps_to_the_docs_and_to_robots_txt(net):
    links = [
        "a#part",
        "a?tab=2",
        "same",
        "hidden",
        "via",
        "/shop",
        "/docs-old/",
        "1.0/a",
        "logo.png",
        "mailto:x",
        "gone",
    ]
    net.site.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /docs/hidden\n",
        "/": '<html><head><meta http-equiv="Refresh" content="0; url=docs/"></head></html>',
        "/docs/": html("Home", links=links),
        "/docs/a": html("A", links=["./", "deep/b.html"]),
        "/docs/same": html("A"),
        "/docs/via": redirect("/docs/hidden"),
        "/docs/deep/b.html": html("B"),
    }
    result = fetch(net, at(net.site.url))
    assert list(texts(result)) == ["index.md", "a.md", "deep/b.md"]
    assert result.failures == {f"{net.site.url}/docs/gone": "HTTP 404"}
    assert result.raw[f"{net.site.url}/docs/a"].decode() == net.site.routes["/docs/a"]
    assert {path for path in net.site.paths if "llms" not in path} == {*net.site.routes, "/docs/gone"}


def test_a_site_whose_robots_txt_fails_is_left_alone(net):
    net.site.routes |= {"/robots.txt": 500, "/": html("Home")}
    assert "HTTP 500 for robots.txt" in failure(net, at(net.site.url))
    assert net.site.paths == ["/robots.txt"]


def test_html_keeps_its_code_and_loses_its_chrome():
    body = """<script>track()</script><h2>Use<a class="headerlink" href="#use">¶</a></h2>
        <dl><dt class="sig" id="f"><em>def</em> <span>add_item</span>(*items)</dt>
        <dd><p>See <a href="b">max_size</a>.</p>
        <div class="highlight-python"><div><pre><span>if</span> a &lt; b:\n    say("```")\n</pre></div></div></dd></dl>
        <pre><code class="language-js"><div>one()</div><span class="line">two()<br></span>three()</code></pre>"""
    assert converted(html("Cart", body, ["/other"])) == (
        "# Cart\n\n## Use\n\n#### `def add_item(*items)`\n\nSee max_size.\n\n"
        '````python\nif a < b:\n    say("```")\n````\n\n```js\none()\ntwo()\nthree()\n```\n'
    )


def test_a_declared_character_set_is_followed(net):
    net.site.routes["/a.md"] = Reply(
        "# Привет\n".encode("koi8-r"), headers={"Content-Type": "text/plain; charset=koi8-r"}
    )
    assert texts(fetch(net, at(f"{net.site.url}/a.md"))) == {"a.md": "# Привет\n"}


def test_a_long_llms_full_is_cut_at_its_top_headings(net):
    prose = ("Words. " * 100 + "\n\n") * 35
    text = f"# Demo\n\n# One\n\n```sh\n# a comment\n```\n{prose}## Small\n\n# Two\n\n{prose}## Big\n\n{prose * 2}"
    net.site.routes["/llms-full.txt"] = text
    result = fetch(net, at(f"{net.site.url}/llms-full.txt"))
    assert list(texts(result)) == ["Demo.md", "Two.md", "Big.md", "Big-2.md"]
    assert "".join(texts(result).values()) == text
    assert result.raw == {f"{net.site.url}/llms-full.txt": text.encode()}


PARTS = st.sampled_from(["a", "A", "a.md", "a-2", "..", ".", "/", "/", ".rst", ":", "#", "\\", "é", "x" * 300, "\0"])


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(PARTS | st.text(max_size=3), max_size=12).map("".join), max_size=8))
def test_page_paths_are_safe_and_distinct(names):
    paths = [page.path.lower() for page in pages.with_safe_paths(Page(name, b"") for name in names)]
    assert len(set(paths)) == len(names)
    for path in paths:
        assert path.endswith((".md", ".rst")) and len(path.encode()) < 200
        assert all(part and not part.startswith(".") for part in path.split("/"))
        assert not any(bad in path for bad in ("..", ":", "#", "\\", "\0"))
        assert not any(other.startswith(f"{path}/") for other in paths)


@pytest.mark.parametrize(
    ("url", "version"),
    [
        ("https://docs.test/en/2.4/releases/1.0/", "2.4.1"),
        ("https://docs.test/en/2.4.0/", "2.4.0"),
        ("https://docs.test/en/3.1.x/", "3.1.2"),
        ("https://docs.test/en/dev/", ""),
        ("https://v1.docs.test/guide/", "1.x"),
        ("https://docs.test/2024/s3/", "3.1.2"),
    ],
)
def test_a_url_tells_its_version(url, version):
    assert versions.described(versions.label_of(url), wanted="2.4.1", latest="3.1.2") == version


# Limits


def test_limits_cut_a_fetch_short_and_say_so(net):
    net.site.llms({f"{number}.md": "word " * 30_000 for number in range(12)})
    result = fetch(net, at(f"{net.site.url}/llms.txt"), fetch_pages=5)
    assert (len(result.pages), "fetch_pages" in result.limit) == (5, True)
    result = fetch(net, at(f"{net.site.url}/llms.txt"), fetch_mb=1)
    assert 4 <= len(result.pages) <= 6 and "fetch_mb" in result.limit


def test_broken_replies_are_failures(net):
    net.site.routes |= {
        "/bomb.md": Reply(gzip.compress(b"a" * 20_000_000, 1), headers={"Content-Encoding": "gzip"}),
        "/twice.md": Reply(gzip.compress(gzip.compress(b"a")), headers={"Content-Encoding": "gzip, gzip"}),
        "/loop.md": redirect("/loop.md"),
        "/short.md": Wire([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n# Cut"]),
        "/binary.md": b"\x7fELF\x02\x01\x01\0\0\0\0\xff\xfe",
        "/deep": html("Deep", "<b>" * 2000),
    }
    reasons = ["larger than 10 MB", "more than once", "redirects", "cut short", "not text", "nested too deeply"]
    for path, reason in zip(net.site.routes, reasons, strict=True):
        assert reason in failure(net, at(net.site.url + path))


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_reply_that_drips_for_ever_is_given_up(net, start):
    drops = (time.sleep(0.05) or b"a" for _ in itertools.count())
    net.site.routes["/a.md"] = Wire(itertools.chain([start], drops))
    assert "fetch_seconds" in failure(net, at(f"{net.site.url}/a.md"), fetch_seconds=1)


def test_retry_after_is_waited_for(net):
    opens = []

    def busy_for_a_second(request):
        opens.append(time.monotonic() + 1)
        return "# Done\n" if time.monotonic() >= opens[0] else Reply(status=429, headers={"Retry-After": 1})

    net.site.routes["/a.md"] = busy_for_a_second
    assert texts(fetch(net, at(f"{net.site.url}/a.md"))) == {"a.md": "# Done\n"}
    assert net.site.paths.count("/a.md") == 2


def test_a_429_that_names_no_time_is_retried_a_few_times(net, monkeypatch):
    monkeypatch.setattr(web, "BACKOFF_SECONDS", (0.01, 0.01))
    net.site.routes["/a.md"] = 429
    assert "HTTP 429" in failure(net, at(f"{net.site.url}/a.md"))
    assert net.site.paths.count("/a.md") == 3


def test_a_server_that_asks_for_a_long_wait_is_not_asked_again(net):
    busy = Reply(status=503, headers={"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    net.site.llms({f"{number}.md": busy for number in range(20)})
    assert "asks for a wait" in failure(net, at(f"{net.site.url}/llms.txt"))
    assert sum(path.endswith(".md") for path in net.site.paths) <= 4


# What may be reached


def test_only_public_addresses_are_public():
    public = "93.184.216.34 2606:4700::1111 ::ffff:93.184.216.34 64:ff9b::5db8:d822"
    others = (
        "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192 "
        "168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1 "
        "fe80::1%eth0 fec0::1 fd00:ec2::254 ff0e::1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2130706433 x"
    )
    assert [text for text in f"{public} {others}".split() if addresses.is_public(text)] == public.split()


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "docs.test", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]"]
)
def test_no_spelling_of_loopback_is_reached(net, stranger, host):
    assert "allow_hosts" in failure(net, at(f"http://{host}:{stranger.port}/page.md"))
    assert stranger.requests == []


def test_links_redirects_packages_and_bundles_cannot_reach_a_private_host(net, stranger, tmp_path):
    private, file = f"{stranger.url}/page.md", tmp_path / "secret.md"
    file.write_text("# Secret\n")
    net.site.llms({"good.md": "# Good\n", "away.md": redirect(private), "file.md": redirect(file.as_uri())})
    net.site.routes["/llms.txt"] += f"- [a]({private})\n- [b]({file.as_uri()})\n"
    result = fetch(net, at(f"{net.site.url}/llms.txt"))
    assert (list(texts(result)), len(result.failures)) == (["good.md"], 3)
    net.packages.publish("pypi", "demo", "1.0", private, "Read me.")
    assert "not a public address" in fetch(net, discovered()).failures[private]
    net.registry.publish("demo", "1.0", GUIDE).bundle_url = private
    assert "allow_hosts" in failure(net, registered())
    assert "not an http" in failure(net, at(file.as_uri()), Code.BAD_ARGUMENT)
    assert stranger.requests == []
    assert texts(fetch(net, at(private), allow_hosts=["127.0.0.1"])) == {"page.md": "# Private\n"}


def test_a_name_is_resolved_once(net, stranger, lookups, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    stranger.routes["/robots.txt"] = Reply(status=404, headers={"Connection": "close"})
    assert fetch(net, at(f"http://docs.test:{stranger.port}/page.md")).pages
    assert lookups.count("docs.test") == 1
    assert stranger.requests[-1].headers["host"] == f"docs.test:{stranger.port}"


def test_a_proxy_is_no_way_round_the_check(net, stranger, monkeypatch):
    url = f"http://docs.test:{net.site.port}/page.md"
    monkeypatch.setenv("http_proxy", stranger.url)
    assert "allow_hosts" in failure(net, at(url))
    assert stranger.requests == []
    fetch(net, at(url), allow_hosts=["docs.test"])
    assert stranger.requests[-1].target == url
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    fetch(net, at(url))
    assert stranger.requests[-1].target == f"{net.site.url}/page.md"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_checked_against_the_name(net, tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    )
    subprocess.run([*command.split(), "-addext", "subjectAltName=DNS:docs.test"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    with DocsSite({"/a.md": "# A\n"}, tls=context) as site:
        assert texts(fetch(net, at(f"https://docs.test:{site.port}/a.md"))) == {"a.md": "# A\n"}
        assert "certificate" in failure(net, at(f"https://localhost:{site.port}/a.md"))


# The ContextQMD registry


def test_the_catalogue_lists_every_version(net):
    for minor in range(105):
        net.registry.publish("demo", f"1.{minor}", {})
    net.registry.publish("other", "1.0", {})
    expected = {"name": "demo", "description": "Demo", "versions": [f"1.{minor}" for minor in range(105)]}
    assert catalogue("dem", net.settings()) == [expected]
    assert catalogue("nothing & more", net.settings()) == []


def test_the_nearest_version_is_installed_from_its_bundle(net):
    for version in ("1.2", "v2.4.1", "2.4.3", "2.10.0", "latest", "3.0"):
        net.registry.publish("demo", version, GUIDE)
    expected = {"2.4.1": "2.4.1", "1.2.7": "1.2.7", "2.4.2": "2.4.3", "2.5": "2.10.0", "9.0": "3.0", "": "3.0"}
    results = {wanted: fetch(net, registered(wanted)) for wanted in expected}
    assert {wanted: result.version for wanted, result in results.items()} == expected
    assert (texts(results[""]), results[""].pages[0].title) == (GUIDE, "Start")
    assert not any("/page" in path for path in net.registry.paths)


def test_a_library_with_a_similar_name_is_not_installed(net):
    net.registry.publish("demo-extras", "1.0", GUIDE)
    assert "the nearest is demo-extras" in failure(net, registered())


def test_without_a_bundle_the_pages_come_one_by_one(net):
    many = {f"{number}.md": f"# Page {number}\n" for number in range(103)}
    release = net.registry.publish("demo", "latest", many, bundle=False)
    release.pages["uid/102.md"] = "# Changed\n"
    result = fetch(net, registered("2.4"))
    assert (result.version, texts(result)) == ("", dict(list(many.items())[:102]))
    assert list(result.failures.values()) == ["its SHA-256 is not the one in the page index"]
    assert "fetch_pages" in fetch(net, registered(), fetch_pages=3).limit


def test_a_bundle_that_is_not_ready_counts_as_none(net):
    net.registry.publish("demo", "1.0", GUIDE)
    net.registry.routes["/api/v1/libraries/demo/versions/1.0/bundles/full"] = 409
    assert texts(fetch(net, registered())) == GUIDE


def special(kind):
    info = tarfile.TarInfo("pages/odd.md")
    info.type, info.linkname = kind, "manifest.json"
    return info, b""


def test_bad_bundles_are_refused_and_not_fallen_back_from(net):
    release = net.registry.publish("demo", "1.0", GUIDE)
    sound, entries = release.bundle, release.entries()
    kinds = (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE, tarfile.GNUTYPE_SPARSE, b"Z")
    cases = [
        *((tar_gz([*entries, (name, b"x")]), "leads out") for name in ("../x", "/x", "pages/../../x", "..\\x")),
        *((tar_gz([*entries, special(kind)]), "link or a special file") for kind in kinds),
        (tar_gz([*entries, entries[-1]]), "same path"),
        (tar_gz([*entries, ("pages/big.md", bytes(2_000_000))]), "expands"),
        (tar_gz(entries[:-1]), "missing"),
        (net.registry.publish("other", "1.0", GUIDE).bundle, "another library"),
        (sound[:-20], "not a sound"),
        (b"<html>", "not a sound"),
    ]
    release.index[0]["path"] = "../../x.md"
    for bundle, reason in [*cases, (tar_gz(release.entries()), "leads out")]:
        release.bundle = bundle
        assert reason in failure(net, registered(), fetch_mb=1)
    release.bundle, release.checksum = sound, f"sha256:{'0' * 64}"
    assert "SHA-256" in failure(net, registered())
    assert not any("/page" in path for path in net.registry.paths)


def test_the_token_goes_to_the_registry_alone(net):
    release = net.registry.publish("demo", "1.0", GUIDE)
    net.site.routes["/bundle"] = release.bundle
    net.registry.routes["/moved"] = redirect(f"{net.site.url}/bundle")
    for url in (f"{net.site.url}/bundle", "/moved"):
        release.bundle_url = url
        assert texts(fetch(net, registered())) == GUIDE
    assert [request.headers.get("authorization") for request in net.site.requests] == [None, None]
    assert "HTTP 401" in failure(net, at(f"{net.registry.url}/api/v1/libraries"))
    assert "registry_token" in failure(net, registered(), registry_token="wrong")
    net.registry.routes["/api/v1/resolve"] = {"data": {"library": {"slug": TOKEN}, "version": {"version": "1"}}}
    assert "the nearest is ***" in failure(net, registered())


# Settings


def test_a_login_in_a_mirror_is_used_and_never_shown(net):
    net.packages.publish("pypi", "demo", "1.0", net.site.url, "Read me.")
    settings = net.settings()
    settings.mirrors["pypi"] = f"http://me:hunter2@{net.packages.host}/pypi"
    result = harvest(discovered(), settings, lambda done, known: None)
    assert net.packages.requests[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="
    assert not any("authorization" in request.headers for request in net.site.requests)
    assert settings.shown()["mirrors"]["pypi"] == f"http://***@{net.packages.host}/pypi"
    assert not any(secret in f"{result} {settings} {settings.shown()}" for secret in ("hunter2", TOKEN))


def test_settings_come_from_variables(net, tmp_path, monkeypatch):
    for name, value in (net.environment() | {"CODELODE_HOME": str(tmp_path), "CODELODE_REGISTRY_TOKEN": "123"}).items():
        monkeypatch.setenv(name, value)
    assert load_settings() == net.settings(registry_token="123")


@pytest.mark.parametrize(
    "line",
    [
        'registry_token = "hunter2 x"',
        'registry_tokn = "hunter2"',
        'registry_url = "me:hunter2@docs.test"',
        'mirrors = { pip = "https://me:hunter2@docs.test" }',
        'allow_hosts = ["https://me:hunter2@docs.test"]',
    ],
)
def test_a_bad_setting_is_named_without_its_value(tmp_path, monkeypatch, line):
    monkeypatch.setenv("CODELODE_HOME", str(tmp_path))
    (tmp_path / "settings.toml").write_text(line)
    with pytest.raises(CodelodeError, match=f"bad setting: {line.split()[0]}") as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)
