"""A small project in each language. A comment says what its line calls: `=> X` resolved, `~> X` by name only.

The callers of every X must be exactly those lines, so each project also holds namesakes that must not be listed.
"""

import re
from collections import defaultdict

import pytest
from conftest import write

PROJECTS = {
    "python": {
        "src/shop/__init__.py": "from .cart import Cart as Basket\nfrom .prices import *\nfrom . import tax\n",
        "src/shop/tax.py": "def rate():\n    return 1\n",
        "src/shop/prices.py": "def rounded(x):\n    return x\n\n\ndef loads(x):\n    return x\n",
        "src/shop/cart.py": """\
from typing import Optional

from . import prices


class Line:
    def total(self):
        return prices.rounded(1)  # => rounded


class Cart:
    def __init__(self, lines: "Lines"):
        self.first = Line()  # => Line
        self.lines: list[Line] = lines

    def total(self):
        self.first.total()  # => Line.total
        return sum(line.total() for line in self.lines)  # => Line.total

    @property
    def last(self) -> Optional["Line"]:
        return None

    @classmethod
    def empty(cls):
        return cls([])  # => Cart.__init__


class Gift(Cart):
    def total(self):
        return super().total()  # => Cart.total
""",
        "tests/use.py": """\
import json
import shop.tax
import shop as s
from shop import Basket, rounded as tidy


def run(unknown, cart: Basket, rounded):
    cart.total()  # => Cart.total ~> Gift.total
    cart.last.total()  # => Line.total => Cart.last
    unknown.total()  # ~> Cart.total ~> Line.total ~> Gift.total
    thing = Basket([])  # => Cart.__init__
    thing = thing.first
    thing.total()  # => Line.total
    tidy(1)  # => rounded
    again = tidy
    again(2)  # => rounded
    shop.tax.rate()  # => rate
    s.tax.rate()  # => rate
    s.loads("")  # => loads
    json.loads("")
    Basket.empty().first.total()  # => Line.total
    for item in [cart, cart.first]:
        item.total()  # => Cart.total => Line.total ~> Gift.total
    pick = unknown.rate
    pick()  # ~> rate


def narrow(line: s.cart.Line):
    if isinstance(line, Basket):
        line.total()  # => Line.total ~> Cart.total ~> Gift.total


class Job:
    def go(self):
        self.save()  # => Job.save ~> Quiet.save

    def save(self): ...


class Quiet:
    def save(self): ...


class QuietJob(Quiet, Job): ...
""",
    },
    "javascript": {
        "lib/cart.js": """\
function Cart() {}
Cart.prototype.total = function () {
  return this.count(); // => count
};
Cart.prototype.count = function () {};
module.exports = Cart;
""",
        "lib/util/index.js": "exports.round = function (x) {};\nconst floor = () => 1;\nexports.down = floor;\n",
        "lib/view.jsx": "export default function Panel() {}\nexport const api = { send() {} };\n",
        "main.jsx": """\
import Box, { api } from './lib/view';
const Basket = require('./lib/cart');
const { round, down: lower } = require('./lib/util');
const path = require('path');
function main(other) {
  const cart = new Basket(); // => Cart
  cart.total(); // => total
  other.total(); // ~> total
  round(1); // => round
  path.round(1); // ~> round
  lower(); // => floor
  round.call(null, 1); // => round
  api.send(); // => send
  return <Box />; // => Panel
}
""",
    },
    "typescript": {
        "packages/core/package.json": '{"name": "@shop/core"}',
        "packages/core/src/index.ts": "export * from './cart.js';\nexport { make as create } from './cart';\n",
        "packages/core/src/cart.ts": """\
export interface Priced { price(): number }
export class Line implements Priced {
  price() { return 1; }
}
export class Cart {
  constructor(private lines: Line[]) {}
  add(): this { return this; }
  sum() {
    this.lines.forEach((line) => line.price()); // => Line.price
  }
}
export class Gift extends Cart {
  wrap() {}
}
export async function make(): Promise<Gift> {
  return new Gift([]); // => Gift => Cart.constructor
}
""",
        "app/src/ui/page.tsx": "export const Page = () => <div />;\n",
        "app/src/modal/view.ts": "export default function Modal() {}\nexport function shut() {}\n",
        "app/src/modal/index.ts": "export { default } from './view';\nexport { default as Box } from './view';\n",
        "app/src/open.ts": """\
import M, { Box } from './modal';
import { shut as close } from '@parts/view';
M(); // => Modal
Box(); // => Modal
close(); // ~> shut
class Safe {
  #key() {}
  open() { this.#key(); } // => Safe.#key
}
""",
        "app/src/main.tsx": """\
import * as core from '@shop/core';
import { type Priced, create } from '@shop/core';
import { Page } from '@/ui/page';
async function main<T extends core.Line>(priced: Priced, line: T) {
  const gift = await create(); // => make
  gift.add().wrap(); // => Cart.add => Gift.wrap
  priced.price(); // => Priced.price ~> Line.price
  line.price(); // => Line.price
  (create as any)(1); // => make
  return <Page />; // => Page
}
""",
    },
    "go": {
        "go.mod": "module example.com/shop\n",
        "cart/cart.go": """\
package cart

type Totaller interface {
\tTotal() int
}

type Base struct{}

func (b Base) Reset() {}

type Cart struct {
\tBase
\tLines []*Line
}

func New() (*Cart, error) { return nil, nil }
""",
        "cart/total.go": """\
package cart

type Line struct{}

func (l *Line) Total() int { return 0 }

func (c *Cart) Total() int {
\tfor _, line := range c.Lines {
\t\tline.Total() // => Line.Total
\t}
\tNew() // => New
\treturn 0
}
""",
        "main.go": """\
package main

import (
\t"errors"
\tbasket "example.com/shop/cart"
\t"example.com/shop/cart"
)

func main(any cart.Totaller) {
\tc, _ := basket.New() // => New
\terrors.New("")
\tc.Total() // => Cart.Total
\tc.Reset() // => Base.Reset
\tany.Total() // => Totaller.Total ~> Cart.Total ~> Line.Total
\t(&cart.Line{}).Total() // => Line.Total
}
""",
    },
    "java": {
        "src/shop/Cart.java": """\
package shop;

import java.util.List;

public class Cart extends Base {
    private List<Line> lines;

    public Cart() {}

    public static Cart empty() {
        return new Cart(); // => Cart
    }

    public int total() {
        reset(); // => Base.reset
        for (var line : lines)
            line.total(); // => Line.total
        return 0;
    }
}
""",
        "src/shop/Base.java": "package shop;\n\nclass Base {\n    void reset() {}\n}\n",
        "src/shop/Line.java": "package shop;\n\npublic class Line {\n    public int total() { return 0; }\n}\n",
        "src/other/Line.java": "package other;\n\npublic class Line {\n    void reset() {}\n}\n",
        "src/app/Main.java": """\
package app;

import shop.*;
import static shop.Cart.empty;

class Main {
    void run(Line line, Unknown unknown) {
        empty().total(); // => Cart.empty => Cart.total
        line.total(); // => Line.total
        unknown.total(); // ~> Cart.total ~> Line.total
        new other.Line().reset(); // => Line.reset
    }
}
""",
    },
    "c": {
        "cart.h": "int cart_total(void);\n#define TWICE() (cart_total() * 2) // ~> cart_total\n",
        "cart.c": """\
#include "cart.h"
static int helper(void) { return 1; }
int cart_total(void) {
    return helper(); // => cart.c:helper
}
""",
        "main.c": """\
#include "cart.h"
#define LRU_CLOCK_BITS() 24
static int helper(void) { return 2; }
int main(void) {
    int (*pointer)(void) = helper;
    helper(); // => main.c:helper
    TWICE(); // => TWICE
    int bits = LRU_CLOCK_BITS(); // => LRU_CLOCK_BITS
#ifdef FAST
    if (cart_total()) { // => cart_total
#else
    if (!cart_total()) { // ~> cart_total
#endif
    }
    return cart_total(); // => cart_total
}
""",
    },
    "cpp": {
        "cart.hpp": """\
namespace shop {
struct Line { int total() { return 0; } };
class Base { public: void reset(); };
class Cart : public Base {
 public:
  int total();
  static Cart* empty();
  std::unique_ptr<Line> first;
};
int rate();
}
""",
        "cart.cpp": """\
#include "cart.hpp"
namespace shop {
void Base::reset() {}
int rate() { return 1; }
int Cart::total() {
  reset(); // => Base.reset
  return first->total() + rate(); // => Line.total => cart.cpp:rate
}
}
shop::Cart* shop::Cart::empty() { return nullptr; }
""",
        "main.cpp": """\
#include "cart.hpp"
namespace other { int rate() { return 2; } }
int main() {
  shop::Cart cart;
  cart.total(); // => Cart.total
  auto made = shop::Cart::empty(); // => Cart.empty
  made->reset(); // => Base.reset
  other::rate(); // => main.cpp:rate
  return shop::rate(); // => cart.cpp:rate
}
""",
    },
    "csharp": {
        "Cart.cs": """\
namespace Shop.Core
{
    public partial class Cart : Base
    {
        public Line First { get; }
        public int Total()
        {
            Reset(); // => Base.Reset
            Count(); // => Cart.Count
            return First.Total(); // => Line.Total
        }
    }
    public class Base { protected void Reset() {} }
}
""",
        "Cart.More.cs": """\
namespace Shop.Core;
public partial class Cart
{
    int Count() { return 0; }
    public static async Task<Cart> Load<T>() { return new Cart(); } // => Cart.cs:Cart
}
public class Line
{
    public int Total() { return 0; }
}
""",
        "Main.cs": """\
using Shop.Core;
class Program
{
    async void Run(Line line, dynamic unknown)
    {
        var cart = await Cart.Load<int>(); // => Cart.Load
        cart?.Total(); // => Cart.Total
        line.Total(); // => Line.Total
        unknown.Total(); // ~> Cart.Total ~> Line.Total
    }
}
""",
    },
    "rust": {
        "Cargo.toml": '[package]\nname = "my-shop"\n',
        "src/lib.rs": "mod cart;\nmod sums;\npub use cart::{self as basket, Cart, Priced};\npub fn rate() {}\n",
        "src/cart.rs": """\
pub trait Priced {
    fn price(&self) -> u32;
    fn twice(&self) -> u32 {
        self.price() // => Priced.price ~> Cart.price
    }
}
pub struct Line;
pub struct Cart {
    pub lines: Vec<Line>,
}
impl Cart {
    pub fn new() -> Result<Self, ()> {
        crate::rate(); // => rate
        Vec::new() // ~> Cart.new
    }
}
impl Line {
    pub fn total(&self) {}
}
""",
        "src/sums.rs": """\
use super::cart::*;
impl Priced for Cart {
    fn price(&self) -> u32 {
        for line in &self.lines {
            line.total(); // => Line.total
        }
        0
    }
}
mod tests {
    use crate::{cart::Cart, rate};
    fn check() {
        assert!(rate()); // => rate
        assert!(thing.total()); // ~> Line.total
    }
}
""",
        "examples/run.rs": """\
use my_shop::Cart;
fn main() {
    let cart = Cart::new().unwrap(); // => Cart.new
    cart.price(); // => Cart.price
    cart.twice(); // => Priced.twice
    std::process::rate(); // ~> rate
}
""",
    },
    "ruby": {
        "lib/cart.rb": """\
module Shop
  module Resettable
    def reset; end
  end

  class Cart
    include Resettable
    before :check # ~> Cart.check

    def initialize
      @first = Line.new
    end

    def self.empty
      Cart.new # => Cart.initialize
    end

    def total
      reset # => Resettable.reset
      check # => Cart.check
      @first.total # => Line.total
    end
  end
end
""",
        "lib/line.rb": """\
module Shop
  class Line
    def total; end
  end

  class Cart
    def check; end
  end
end
""",
        "run.rb": """\
def run(unknown, reset)
  reset
  cart = Shop::Cart.empty # => Cart.empty
  cart.total # => Cart.total
  unknown.total # ~> Cart.total ~> Line.total
end
""",
    },
    "php": {"a.php": "<?php\nfunction total() {}\n// total()\nfunction run() {\n  total(); // ~> total\n}\n"},
}


@pytest.mark.parametrize("language", PROJECTS)
def test_callers_are_exactly_the_marked_lines(language, regular, tmp_path):
    expected = defaultdict(set)
    for path, text in PROJECTS[language].items():
        for number, line in enumerate(text.split("\n"), 1):
            for arrow, symbol in re.findall(r"([=~])> ([\w.:#]+)", re.split("// |# ", line + "# ")[1]):
                expected[symbol].add((path, number, "resolved" if arrow == "=" else "name"))
    agent = regular.agent(write(tmp_path, PROJECTS[language]))
    agent.wait("embedding", "ready")
    found = {
        symbol: {
            (r["path"], r["line"], r["confidence"])
            for r in agent.data("relate", verb="callers", symbol=symbol)["results"]
        }
        for symbol in expected
    }
    agent.close()
    assert {symbol: found[symbol] ^ lines for symbol, lines in expected.items() if found[symbol] != lines} == {}
