"""The providers, against loopback servers that enforce their documented limits. No test uses a default URL."""

import base64
import dataclasses
import logging
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from email.utils import formatdate

import numpy as np
import pytest
from conftest import wait_until
from provider_servers import KEY, RERANKERS, ProviderServer, Reply, hang_up, logit, require, stall, vector

from codelode.contract.errors import Code, CodelodeError
from codelode.contract.settings import PROVIDERS, Settings
from codelode.models.providers import account, client, connection
from codelode.models.providers.account import Account
from codelode.models.providers.opening import open_provider
from codelode.models.providers.remote import PROBE
from codelode.models.providers.services import SERVICES

TEXTS = ["retry a request with backoff", "resize an image", "hash the password with a salt"]
LONG_WAIT = Reply(429, "slow down", {"Retry-After": "600"})


@pytest.fixture(autouse=True)
def short_waits_and_no_real_keys(monkeypatch):
    monkeypatch.setattr(client, "FIRST_BACKOFF_S", 0.005)
    monkeypatch.setattr(client, "MAX_BACKOFF_S", 0.02)
    monkeypatch.setattr(client, "QUERY_S", 30)  # Only tests of the limit should depend on this machine's speed.
    for service in SERVICES.values():
        for variable in service.key_variables:
            monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda provider="openai", *model, **options: stack.enter_context(ProviderServer(provider, *model, **options))


@pytest.fixture
def connect(stack):
    def opened(server, spec=None, **settings):
        model = open_provider(spec or server.spec, server.is_reranker, Settings(**server.settings | settings))
        server.requests.clear(), server.statuses.clear(), server.embedded.clear()
        return stack.enter_context(closing(model))

    return opened


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def model(server, connect):
    return connect(server)


@pytest.fixture
def describe(monkeypatch):
    return lambda name, **fields: monkeypatch.setitem(SERVICES, name, dataclasses.replace(SERVICES[name], **fields))


def failure(action, *arguments, **options):
    with pytest.raises(CodelodeError) as caught:
        action(*arguments, **options)
    assert caught.value.code == Code.MODEL_UNAVAILABLE and caught.value.next_step
    assert KEY not in "".join(traceback.format_exception(caught.value))
    return caught.value.message


def succeeds(action, *arguments):
    try:
        action(*arguments)
    except CodelodeError:
        return False
    return True


def assert_vectors(vectors, texts, dimensions=None):
    expected = np.array([vector(text)[:dimensions] for text in texts])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-4)


def numbered(count, padding=""):
    return [f"text {''.join(chr(ord('a') + int(digit)) for digit in str(number))}{padding}" for number in range(count)]


def test_every_name_is_described_and_the_names_load_nothing_heavy():
    assert tuple(SERVICES) == PROVIDERS
    script = "import sys, codelode.models.providers; sys.exit(bool({'numpy', 'httpx2'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_query_finds_its_document(serve, connect, provider):
    model = connect(serve(provider))
    documents = model.answer(TEXTS, False)
    assert_vectors(documents, TEXTS)
    assert np.argmax(documents @ model.answer(["image resize"], True)[0]) == 1
    assert model.answer([], False).shape == (0, 512)
    assert (model.device, model.why_no_gpu, model.notice) == (provider, None, None)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_request_breaks_a_limit(serve, connect, provider):
    model = connect(server := serve(provider, width=8))
    texts = [*numbered(1100), *numbered(45, "語" * 5000), "", " \n", "lone \udc80 surrogate", "text a"]
    assert model.answer(texts, False).shape == (len(texts), 8)
    assert model.answer(["語" * 20_000], True).shape == (1, 8)
    assert set(server.statuses) == {200}
    assert server.embedded.count("text a") == 1


@pytest.mark.parametrize("provider", PROVIDERS)
def test_fewer_dimensions(serve, connect, provider):
    model = connect(server := serve(provider), dimensions=256)
    assert_vectors(model.answer(TEXTS, False), TEXTS, 256)
    assert ": 256" in str(server.requests[0].body)
    assert "`dimensions`" in failure(connect, server, dimensions=4096)


def test_dimensions_hold_when_the_server_ignores_them(server, connect):
    server.outage = Reply(200, {"data": [{"embedding": vector("a").tolist()}]})
    assert_vectors(connect(server, dimensions=64).answer(["a"], True), ["a"], 64)


def test_queries_and_documents_are_told_apart(serve, connect):
    def bodies(*arguments, **options):
        model = connect(server := serve(*arguments, **options))
        model.answer(["text"], False), model.answer(["text"], True)
        return [request.body for request in server.requests]

    assert [body["input_type"] for body in bodies("voyage")] == ["document", "query"]
    tasks = [body["requests"][0]["taskType"] for body in bodies("gemini")]
    assert tasks == ["RETRIEVAL_DOCUMENT", "CODE_RETRIEVAL_QUERY"]
    assert [body["requests"] for body in bodies("gemini", "gemini-embedding-2")] == [
        [{"model": "models/gemini-embedding-2", "content": {"parts": [{"text": text}]}}]
        for text in ("title: none | text: text", "task: code retrieval | query: text")
    ]
    inputs = [body["input"] for body in bodies("ollama", "nomic-embed-text:v1.5")]
    assert inputs == [["search_document: text"], ["search_query: text"]]
    prompts = {"passage": "p: ", "query": "q: "}
    assert [body["prompt_name"] for body in bodies("tei", prompts=prompts)] == ["passage", "query"]
    assert bodies("tei", "intfloat/e5-small-v2", prompts=prompts)[1] == {"inputs": ["query: text"], "truncate": True}


@pytest.mark.parametrize("provider", RERANKERS)
def test_reranking_gives_logits_in_the_order_asked(serve, connect, provider):
    model = connect(server := serve(provider, is_reranker=True))
    passages = [*numbered(40), *TEXTS, "image " * 200]
    expected = [logit("resize image", passage) for passage in passages]
    assert model.answer("resize image", passages) == pytest.approx(expected, abs=1e-3)
    assert len(model.answer("query " * 9000, ["x" * 9000] * 80)) == 80
    assert model.answer("query", []) == []
    assert set(server.statuses) == {200}
    server.outage = LONG_WAIT
    assert "429" in failure(model.answer, "query", TEXTS)


def test_tei_is_asked_for_its_model_and_its_batch_size(serve, connect):
    model = connect(server := serve("tei", max_texts=2))
    assert_vectors(model.answer(TEXTS, False), TEXTS)
    assert server.statuses == [200, 200]
    assert "Name tei:acme/embedder" in failure(connect, server, "tei:another")
    server.script.append(Reply(404))
    assert_vectors(connect(server, "tei:another").answer(TEXTS, False), TEXTS)
    reranker = serve("tei", is_reranker=True)
    assert "not an embedding model" in failure(open_provider, reranker.spec, False, Settings(**reranker.settings))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_wrong_model_is_named(serve, connect, provider):
    message = failure(connect, serve(provider), f"{provider}:no-such-model")
    assert "no-such-model" in message
    assert ("ollama pull" in message) == (provider == "ollama")


def test_bad_settings(server, connect):
    assert "PROVIDER:NAME" in failure(connect, server, "openai:")
    assert "PROVIDER:NAME" in failure(connect, server, "other:model")
    assert "voyage or tei" in failure(open_provider, server.spec, True, Settings(**server.settings))
    for url in (f"127.0.0.1:{server.port}", f"{server.url}?key={KEY}"):
        assert "is not a base URL" in failure(connect, server, provider_urls={"openai": url})
    assert "outside ASCII" in failure(connect, server, provider_keys={"openai": f"{KEY}\nmore"})
    assert not server.requests
    assert "provider_urls.openai" in failure(connect, server, provider_urls={"openai": f"{server.url}/embeddings"})


@pytest.mark.parametrize("provider", ["openai", "voyage", "gemini", "tei"])
def test_a_bad_key_is_tried_once_and_not_shown(serve, connect, provider):
    server = serve(provider, key="another")
    message = failure(connect, server, provider_keys={provider: KEY})
    assert f"rejects the key in `provider_keys.{provider}`" in message
    assert [KEY in request.path for request in server.requests] == [False]


@pytest.mark.parametrize("provider", ["openai", "voyage", "gemini"])
def test_the_usual_variable_goes_to_the_usual_url_only(serve, connect, describe, monkeypatch, provider):
    usual, custom, variable = serve(provider), serve(provider), f"{provider.upper()}_API_KEY"
    describe(provider, url=usual.url)
    assert variable in failure(connect, usual, provider_urls={}, provider_keys={})
    assert not usual.requests
    monkeypatch.setenv(variable, f"{KEY}\n")
    assert_vectors(connect(usual, provider_urls={}, provider_keys={}).answer(TEXTS, False), TEXTS)
    assert "wants a key" in failure(connect, custom, provider_keys={})
    assert custom.requests and KEY not in str(custom.requests)
    assert f"`provider_keys.{provider}`" in failure(connect, usual, provider_keys={provider: "preferred"})


def test_an_echoed_key_reaches_no_error_log_or_repr(server, model, caplog):
    def garbled(handler):
        handler.wfile.write(f"HTTP/1.1 {KEY}\r\n\r\n".encode())

    caplog.set_level(logging.DEBUG)
    encoded = base64.b64encode(f"Bearer {KEY}".encode()).decode()
    said = f"no good: '{KEY}', {KEY[:8]}***{KEY[-4:]}, {encoded}, {KEY.replace('-', '%2D')} \x1b[31m"
    shown = repr(model) + repr(vars(model))
    for server.outage in (Reply(400, said, {"X-Echo": KEY}), Reply(404, said.encode()), Reply(200, said), garbled):
        shown += failure(model.answer, ["query"], True)
    assert "no good" in shown
    assert not [part for part in (KEY[:8], KEY[-4:], encoded[:20], "\x1b") if part in shown + caplog.text]


def test_a_login_in_the_url_is_sent_and_not_shown(serve, connect):
    server = serve("ollama")
    model = connect(server, provider_urls={"ollama": server.url.replace("//", "//someone:pass%40word@")})
    server.outage = Reply(400, "someone with pass@word is unknown")
    assert "*** with *** is unknown" in failure(model.answer, ["query"], True)
    assert server.requests[0].headers["authorization"] == f"Basic {base64.b64encode(b'someone:pass@word').decode()}"


@pytest.mark.parametrize("status", [301, 307])
def test_nothing_follows_a_redirect(serve, server, model, status):
    elsewhere = serve()
    server.outage = Reply(status, headers={"Location": f"{elsewhere.url}/embeddings?key={KEY}"})
    assert "redirect" in failure(model.answer, TEXTS, False)
    assert (len(server.requests), elsewhere.requests) == (1, [])


def test_a_proxy_is_used_except_for_loopback(serve, server, connect, monkeypatch):
    proxy = serve()
    for variable in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.port}")
    for variable in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
    assert_vectors(connect(server).answer(TEXTS, False), TEXTS)
    assert not proxy.requests
    monkeypatch.setattr(account, "_is_loopback", lambda host: False)
    failure(connect, server)
    assert [request.path for request in proxy.requests] == [f"{server.url}/embeddings"]
    monkeypatch.setenv("http_proxy", f"gopher://me:{KEY}@127.0.0.1:{proxy.port}")
    assert "HTTPS_PROXY" in failure(connect, server)


def test_the_notice_says_where_code_goes():
    def notice(url):  # An account sends nothing.
        return Account(SERVICES["tei"], Settings(provider_urls={"tei": url})).notice

    assert notice("https://me:secret@tei.invalid/x").endswith("leave this machine: they are sent to tei at tei.invalid")
    assert notice("http://localhost.invalid:81").endswith("localhost.invalid:81, unencrypted")
    assert notice("http://localhost:81") is notice("http://[::1]:81") is None


@pytest.mark.parametrize(
    "trouble", [Reply(429), Reply(500), Reply(502, b"<html>"), Reply(503, headers={"Retry-After": "soon"}), hang_up]
)
def test_documents_outlast_passing_trouble(server, model, trouble):
    server.script.extend([trouble] * 5)
    assert_vectors(model.answer(TEXTS, False), TEXTS)
    assert model.answer(numbered(100), False).shape[0] == len(server.requests[-1].body["input"]) == 100


def test_documents_wait_for_a_server_to_come_back(server, model):
    server.stop()
    with ThreadPoolExecutor() as pool:
        documents = pool.submit(model.answer, TEXTS, False)
        assert "127.0.0.1" in failure(model.answer, ["query"], True)
        server.start()
        assert_vectors(documents.result(), TEXTS)
    assert_vectors(model.answer(["query"], True), ["query"])


def test_patience_ends(server, connect, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE_S", 0.05)
    monkeypatch.setattr(client, "OPENING_S", 0.05)
    model = connect(server)
    server.outage = Reply(500, "out of order")
    assert "HTTP 500: out of order" in failure(model.answer, TEXTS, False)
    server.stop()
    assert "cannot be reached" in failure(connect, server)


def test_a_retry_comes_no_sooner_than_asked(server, model):
    times = []
    server.script.append(lambda h: (times.append(time.monotonic()), h.reply(Reply(429, headers={"Retry-After": "1"}))))
    server.script.append(lambda h: (times.append(time.monotonic()), h.reply()))
    assert_vectors(model.answer(TEXTS, False), TEXTS)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    "reply",
    [
        LONG_WAIT,
        Reply(503, headers={"Retry-After": formatdate(time.time() + 86_400, usegmt=True)}),
        Reply(429, headers={"retry-after-ms": "600000"}),
        Reply(429, details=[{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "600.5s"}]),
    ],
)
def test_nothing_is_sent_during_a_long_wait(server, model, reply):
    server.script.append(reply)
    for is_query in (False, True, False):
        assert "asks for a wait" in failure(model.answer, TEXTS, is_query)
    assert len(server.requests) == 1


def test_spent_credit_is_not_waited_for(server, model):
    server.outage = Reply(429, "You exceeded your current quota", code="insufficient_quota")
    assert "credit" in failure(model.answer, TEXTS, False)
    assert len(server.requests) == 1


def test_a_query_is_tried_twice_at_most_and_then_not_at_all(server, model, monkeypatch):
    server.script.append(hang_up)
    assert_vectors(model.answer(["query"], True), ["query"])
    monkeypatch.setattr(client, "FIRST_BACKOFF_S", 600)
    server.outage = Reply(500)
    assert failure(model.answer, ["query"], True) == failure(model.answer, ["query"], True)
    assert len(server.requests) == 2 + 2


def test_a_stalled_query_makes_the_next_ones_fail_at_once(server, model, monkeypatch):
    server.script.append(stall)
    monkeypatch.setattr(client, "QUERY_S", 0.05)
    assert "did not answer a query" in failure(model.answer, ["query"], True)
    monkeypatch.setattr(client, "QUERY_S", 30)
    assert "did not answer a query" in failure(model.answer, ["query"], True)
    server.released.set()
    wait_until(lambda: succeeds(model.answer, ["later"], True))
    assert server.embedded == ["query", "later"]


def test_a_reply_cannot_trickle_or_grow_for_ever(server, connect, describe, monkeypatch):
    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
        while not server.released.wait(0.01):
            handler.wfile.write(b" ")

    monkeypatch.setattr(connection, "MAX_REPLY_BYTES", 1000)
    assert "does not provide for" in failure(connect, server)
    monkeypatch.setattr(client, "OPENING_S", 0)
    describe("openai", seconds=0.2)
    server.outage = trickle
    assert "did not answer within 0.2 s" in failure(connect, server)


@pytest.mark.parametrize(
    "body",
    [b"<html>", [], {"data": []}, {"data": [{"index": 1, "embedding": [1] * 512}]}]
    + [{"data": [{"embedding": row}]} for row in ([None] * 512, [0] * 512, "AAAA", [1] * 8)],
)
def test_a_malformed_reply_gives_no_vector(server, model, body):
    server.outage = Reply(200, body)
    assert "openai at 127.0.0.1" in failure(model.answer, ["text"], False)


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_refused_text_does_not_block_the_rest(server, model, caplog, status):
    server.judge = lambda texts: require(not any("poison" in text for text in texts), status, "not this")
    good, tail, head = (
        numbered(30),
        "good.py start of it all" + " " * 30 + "poison",
        "poison.py\nis named so and refused",
    )
    vectors = model.answer([tail, *good, head], False)
    assert_vectors(vectors[:-1], ["good.py start of it all", *good])
    assert np.linalg.norm(vectors[-1]) == pytest.approx(1)
    assert np.abs(vectors[:-1] @ vectors[-1]).max() < 0.3
    assert "'poison.py' can be found by keyword only" in caplog.text
    model.answer(numbered(100), False)
    assert len(server.requests[-1].body["input"]) == 100


@pytest.mark.parametrize("status", [400, 403])
def test_texts_are_not_blamed_when_everything_is_refused(server, model, status):
    server.outage = Reply(status, "the account is closed")
    assert "the account is closed" in failure(model.answer, numbered(50), False)
    assert [request.body["input"] for request in server.requests] == [numbered(50), [PROBE]]


def test_a_compatible_server_teaches_its_batch_size(serve, connect):
    model = connect(server := serve(max_texts=10, key=None))
    assert_vectors(model.answer(numbered(100), False), numbered(100))
    assert "authorization" not in server.requests[0].headers
    server.statuses.clear()
    model.answer(numbered(100), False)
    assert set(server.statuses) == {200}


def test_batches_shrink_to_fit_a_small_allowance(server, model, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE_S", 0.05)
    server.judge = lambda texts: require(len("".join(texts)) < 30_000, 429, "more than the tokens per minute")
    assert any(succeeds(model.answer, numbered(90, "." * 1000), False) for _ in range(5))


def test_what_a_failed_call_got_is_not_bought_again(server, model):
    server.script.extend([None, Reply(401)])
    failure(model.answer, numbered(200), False)
    assert_vectors(model.answer(numbered(200), False), numbered(200))
    assert server.embedded == numbered(200)


def test_threads_share_a_model(server, model):
    server.script.extend([None, Reply(429), None, Reply(503)])
    with ThreadPoolExecutor(8) as pool:
        assert_vectors(np.concatenate(list(pool.map(lambda text: model.answer([text]), numbered(40)))), numbered(40))
