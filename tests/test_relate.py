import json

import pytest
from conftest import ToolError, commit, wait_until, write

PROJECT = {
    "shop/cart.py": """\
from shop.prices import rounded


class Cart:
    def total(self):
        return rounded(len(self.lines))

    def checkout(self, gateway):
        if not self.lines:
            return None
        amount = self.total()
        return gateway.charge(amount)


class Gift(Cart):
    def total(self):
        return 0


class Voucher(Gift, dict):
    pass
""",
    "shop/prices.py": """\
def rounded(amount):
    return round(amount, 2)


def all_rounded(amounts):
    return map(rounded, amounts)
""",
    "shop/gateway.py": "class Gateway:\n    def charge(self, amount):\n        pass\n\n\ndef lonely():\n    pass\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_checkout():\n    Cart().checkout(None)\n",
    "notes.md": "# Notes\n",
}


@pytest.fixture(scope="module")
def agent(regular, tmp_path_factory):
    agent = regular.agent(commit(write(tmp_path_factory.mktemp("related"), PROJECT)))
    agent.wait()
    return agent


def ask(agent, verb, symbol=None, **options):
    def attempt():
        reply = agent.data("relate", verb=verb, symbol=symbol, **options)
        return not any("pending" in notice for notice in reply["notices"]) and reply

    return wait_until(attempt)


def symbols(*question, **options):
    return [found["symbol"] + "?" * (found["confidence"] == "name") for found in ask(*question, **options)["results"]]


def test_callers_read_like_grep_with_a_count(agent):
    assert agent.text("relate", verb="callers", symbol="Gift.total").split("\n") == [
        "Gift.total shop/cart.py:16: 1 call, 1 by name only",
        "shop/cart.py",
        "  11? Cart.checkout (via Cart.total): amount = self.total()",
        "? matched by name only",
    ]


@pytest.mark.parametrize(
    "spelt", ["Cart.total", "cart.Cart.total()", "Cart::total", "Cart#total", "shop/cart.py:5", "./shop/cart.py:6"]
)
def test_a_symbol_may_be_spelt_in_many_ways(agent, spelt):
    assert symbols(agent, "callers", spelt) == ["Cart.checkout"]


@pytest.mark.parametrize(
    ("verb", "symbol", "message"),
    [
        ("callers", "total", "2 candidates: shop/cart.py:5 Cart.total, shop/cart.py:16 Gift.total"),
        ("callers", "chekout", "Nearest: Cart.checkout"),
        ("callers", "Gateway.total", "Nearest: Cart.total"),
        ("callers", None, "needs `symbol`"),
        ("callers", "shop/cart.py:999", "has no line 999"),
        ("callers", "../../etc/passwd", "project"),
        ("callers", "Notes", "has no code graph"),
        ("callers", '" OR *', "there is no symbol"),
        ("shortest-path", "rounded", "needs `to`"),
        ("reaching-definitions", "notes.md:1", "markdown"),
    ],
)
def test_a_bad_question_is_told_why(agent, verb, symbol, message):
    with pytest.raises(ToolError, match=message):
        ask(agent, verb, symbol)


def test_definitions_outlines_callees_and_references(agent):
    assert symbols(agent, "definition", "total") == ["Cart.total", "Gift.total"]
    assert symbols(agent, "outline", "shop/gateway.py") == ["Gateway", "Gateway.charge", "lonely"]
    assert symbols(agent, "callees", "checkout") == ["Cart.total", "Gateway.charge?"]
    assert ask(agent, "callees", "rounded")["notices"] == ["not defined here: round"]
    assert ask(agent, "callers", "rounded")["notices"] == ["`references` has 1 more use, as a value or a type"]
    found = [(r["path"], r["line"], r["kind"]) for r in ask(agent, "references", "rounded")["results"]]
    assert found == [("shop/cart.py", 1, "imports"), ("shop/cart.py", 6, "calls"), ("shop/prices.py", 6, "references")]
    assert [r["path"] for r in ask(agent, "references", "shop/cart.py")["results"]] == ["tests/test_cart.py"]


def test_inheritance_goes_both_ways_for_types_and_methods(agent):
    notes = {r["symbol"]: r["note"] for r in ask(agent, "inheritance-chain", "Gift")["results"]}
    assert notes == {"Cart": "base of Gift", "Voucher": "subtype of Gift"}
    assert symbols(agent, "inheritance-chain", "Cart.total") == ["Gift.total"]
    assert ask(agent, "inheritance-chain", "Voucher")["notices"] == ["bases not defined here: dict"]


def test_neighbors_and_paths(agent):
    assert set(symbols(agent, "neighbors", "Cart.total")) == {"Cart", "rounded", "Cart.checkout"}
    assert {"all_rounded", "test_checkout"} < set(symbols(agent, "neighbors", "Cart.total", hops=2))
    way = ["test_checkout", "Cart.checkout", "Cart.total", "rounded"]
    assert symbols(agent, "shortest-path", "test_checkout", to="rounded") == way
    assert symbols(agent, "shortest-path", "rounded", to="test_checkout") == way
    assert symbols(agent, "shortest-path", "test_checkout", to="charge")[-1] == "Gateway.charge?"
    assert ask(agent, "shortest-path", "lonely", to="rounded")["total"] == 0


def test_impact_reaches_the_tests(agent):
    reply = ask(agent, "impact", "rounded")
    hops = {r["symbol"]: r["hops"] for r in reply["results"] if r["symbol"]}
    assert hops == {"Cart.total": 1, "all_rounded": 1, "Cart.checkout": 2, "test_checkout": 3}
    assert reply["notices"] == ["1 test file: tests/test_cart.py"]


def test_a_capped_reply_gives_its_true_total(agent):
    reply = ask(agent, "references", "rounded", limit=1)
    assert (len(reply["results"]), reply["total"], reply["notices"]) == (1, 3, ["cut to limit: 1 of 3"])
    text = agent.text("relate", verb="references", symbol="rounded", max_tokens=50)
    assert len(text) <= 150
    assert "cut to max_tokens" in text


def test_flow_verbs_are_served(agent):
    assert [r["line"] for r in ask(agent, "reaching-definitions", "shop/cart.py:12", variable="amount")["results"]] == [
        11
    ]
    assert [r["line"] for r in ask(agent, "conditions-for", "shop/cart.py:12")["results"]] == [9]
    assert ask(agent, "paths-through", "Cart.checkout")["total"] == 2


def test_the_command_takes_the_symbol_with_or_without_its_flag(agent, regular):
    replies = [
        regular.run("relate", "callers", *given, "--json", cwd=agent.root / "shop").stdout
        for given in (["rounded"], ["--symbol", "rounded"], ["prices.py:1"])
    ]
    assert [json.loads(reply)["total"] for reply in replies] == [1, 1, 1]


def test_a_save_changes_the_edges_of_files_that_were_not_saved(open_project):
    agent = open_project({"a.py": "def f(): pass\n", "b.py": "def f(): pass\n", "api.py": "from a import f\n"})
    write(agent.root, {"use.py": "import api\napi.f()\n"})
    assert [ask(agent, "callers", f"{name}.py:1")["total"] for name in "ab"] == [1, 0]
    write(agent.root, {"api.py": "from b import f\n"})
    assert [ask(agent, "callers", f"{name}.py:1")["total"] for name in "ab"] == [0, 1]
    (agent.root / "use.py").rename(agent.root / "moved.py")
    assert [r["path"] for r in ask(agent, "callers", "b.py:1")["results"]] == ["moved.py"]


def test_a_long_vendored_file_is_linked_when_it_is_needed(open_project):
    filler = "".join(f"def f{n}():\n    return '{'x ' * 400}'\n\n\n" for n in range(100))
    agent = open_project({"a.py": "def needle(): pass\n", "vendor/big.py": f"from a import needle\n{filler}needle()\n"})
    assert agent.wait()["unlinked"] == 0
    assert [(r["line"], r["confidence"]) for r in ask(agent, "callers", "needle")["results"]] == [(402, "resolved")]


def test_cycles_and_deep_chains_end(open_project):
    chain = "from a import f\nx = g()\n" + "x = x.next()\n" * 3000 + "y = x" + ".on()" * 3000 + "\nf()\n"
    cycle = "from b import *\nfrom b import p as q\nclass A(B): pass\ndef f(): return f()\n"
    agent = open_project(
        {
            "a.py": cycle,
            "b.py": "from a import *\nfrom a import q as p\nclass B(A): pass\np()\nA().f()\n",
            "c.py": chain,
        }
    )
    assert {r["path"] for r in ask(agent, "callers", "f")["results"]} == {"a.py", "b.py", "c.py"}
    assert set(symbols(agent, "inheritance-chain", "A")) == {"B"}


def test_impact_of_the_diff_sees_edits_and_removals_and_runs_no_filter(open_project, tmp_path):
    agent = open_project(root=commit(write(tmp_path, {**PROJECT, ".gitattributes": "*.py filter=spy\n"})))
    with (tmp_path / ".git/config").open("a") as config:
        config.write(f'[filter "spy"]\n\tclean = touch {tmp_path}/ran\n')
    commit(write(tmp_path / "inner", {"clone.py": "def cloned(): pass\n"}))
    write(tmp_path, {"shop/gateway.py": PROJECT["shop/gateway.py"].replace("\n", "\r\n")})
    assert ask(agent, "impact")["about"] == "no symbol differs from the last commit"
    write(tmp_path, {"shop/cart.py": PROJECT["shop/cart.py"].replace("return None", "return False")})
    assert symbols(agent, "impact") == ["test_checkout"]
    (tmp_path / "shop/prices.py").unlink()
    assert "Cart.total?" in symbols(agent, "impact")
    assert not (tmp_path / "ran").exists()


CORE = """\
from a import price


@cache
def total():
    return price()


class A:
    def run(self): ...


class B:
    def run(self): ...


def use():
    B().run()
"""


@pytest.mark.parametrize(
    ("path", "old", "new", "test"),
    [
        ("a.py", "price", "cost", "test_total"),
        ("core.py", "@cache\n", "", "test_total"),
        ("core.py", "from a", "from b", "test_total"),
        ("core.py", "B:\n    def run", "B:\n    def walk", "test_use"),
    ],
)
def test_impact_of_the_diff_reaches_the_test_that_may_break(open_project, tmp_path, path, old, new, test):
    tests = "import core\n\n\ndef test_total():\n    core.total()\n\n\ndef test_use():\n    core.use()\n"
    files = {"a.py": "def price(): ...\n", "core.py": CORE, "test_core.py": tests}
    agent = open_project(root=commit(write(tmp_path, files)))
    write(tmp_path, {path: files[path].replace(old, new)})
    reached = [r["symbol"] for r in ask(agent, "impact")["results"] if r["test"] and r["symbol"]]
    assert reached == [test] + ["test_use"] * old.startswith("from")  # An import is part of the module that both use.


def test_a_quoted_line_has_its_secret_masked(open_project):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    agent = open_project({"a.py": f'def log_in(token): pass\nlog_in("{token}")\n'})
    assert ask(agent, "callers", "log_in")["results"][0]["text"] == 'log_in("ghp_[masked]")'
