"""The flow verbs, on small functions whose answers can be read off the source."""

import random
import subprocess
import sys
import textwrap
from collections import defaultdict
from contextlib import suppress

import pytest

from codelode.contract.errors import Code, CodelodeError
from codelode.daemon.flow.records import FlowQuestion
from codelode.daemon.flow.verbs import trace
from codelode.daemon.parsing.languages import LANGUAGES


class Sample:
    def __init__(self, language, text):
        self.language, self.text = LANGUAGES[language], textwrap.dedent(text).lstrip("\n")

    def ask(self, verb, line, variable=None, limit=50):
        """Line 0 stands for the function on the first line, as a whole."""
        return trace(self.text, self.language, FlowQuestion(verb, line or 1, variable, limit, not line))

    def paths(self, line=0):
        return [f"{step.line} {step.symbol}: {step.note}" for step in self.ask("paths-through", line).steps]

    def exits(self):
        return [f"{step.line} {step.symbol}" for step in self.ask("conditions-for", 0).steps]

    def conditions(self, line):
        return [f"{step.text}: {step.symbol}" for step in self.ask("conditions-for", line).steps]

    def definitions(self, line, variable=None):
        return [step.line for step in self.ask("reaching-definitions", line, variable).steps]

    def uses(self, line, variable=None):
        return [step.line for step in self.ask("reachable-uses", line, variable).steps]

    def refusal(self, verb, line, variable=None):
        with pytest.raises(CodelodeError) as caught:
            self.ask(verb, line, variable)
        assert caught.value.code == Code.BAD_ARGUMENT
        return caught.value.message


_BRACES = """
    {header} {{
        {declare} total = 0;
        if (n < 0) {{ return -1; }}
        while (n > 0) {{
            if (n == 3) {{
                total += n;
            }}
            n -= 1;
        }}
        return total;
    }}{footer}
    """
_ONE_FUNCTION = {
    "python": """
        def f(n):
            total = 0
            if n < 0: return -1
            while n > 0:
                if n == 3:
                    total += n

                n -= 1

            return total
        """,
    "ruby": """
        def f(n)
          total = 0
          return -1 if n < 0
          while n > 0
            if n == 3
              total += n
            end
            n -= 1
          end
          total
        end
        """,
    "javascript": _BRACES.format(header="function f(n)", declare="let", footer=""),
    "typescript": _BRACES.format(header="const f = (n: number): number =>", declare="let", footer=""),
    "tsx": _BRACES.format(header="export function f({ n }: Props)", declare="var", footer=""),
    "go": _BRACES.format(header="func f(n int) int", declare="var", footer="").replace("while", "for"),
    "java": _BRACES.format(header="class A { int f(int n)", declare="int", footer="}"),
    "csharp": _BRACES.format(header="class A { int F(int n)", declare="var", footer="}"),
    "c": _BRACES.format(header="int f(int n)", declare="int", footer=""),
    "cpp": _BRACES.format(header="int A::f(int &n)", declare="auto", footer=""),
    "rust": _BRACES.format(header="fn f(mut n: i32) -> i32", declare="let mut", footer=""),
}


@pytest.mark.parametrize("language", _ONE_FUNCTION)
def test_one_function_gives_the_same_answers_in_every_language(language):
    code = Sample(language, _ONE_FUNCTION[language])
    assert set(code.paths()) == {
        "3 return: 3 true",
        "10 return: 3 false, 4 false",
        "10 return: 3 false, 4 true, 5 true",
        "10 return: 3 false, 4 true, 5 false",
    }
    assert code.paths(6) == ["10 return: 3 false, 4 true, 5 true"]
    assert code.conditions(6) == ["n < 0: false", "n > 0: true", "n == 3: true"]
    assert code.conditions(3) == ["n < 0: true"]
    assert code.conditions(10) == ["n < 0: false"]
    assert code.exits() == ["3 return", "10 return"]
    assert code.definitions(10) == [2, 6]
    assert code.definitions(6, "n") == [1, 8]
    assert code.definitions(0, "total") == [2, 6]
    assert code.uses(2) == [6, 10]
    assert code.uses(8) == code.uses(0)[1:] == [4, 5, 6, 8]


def test_a_guard_says_what_happens_otherwise_and_whether_every_path_meets_it():
    code = Sample(
        "python",
        """
        def f(a, b, c):
            if not a:
                raise ValueError
            if b:
                if c:
                    return 1
            if a > 9:
                log(a)
            return 2
        """,
    )
    assert code.ask("conditions-for", 9).steps == [
        (2, "false", "else raise at 3", "not a"),
        (4, "either way", "", "b"),
        (5, "false", "if reached, else return at 6", "c"),
    ]
    assert code.ask("conditions-for", 0).steps[1].note == "2 false, 4 true, 5 true"
    assert code.ask("paths-through", 6).notices == ["Branches: 2 `not a`; 4 `b`; 5 `c`"]


def test_paths_are_counted_without_being_listed_and_every_exit_is_shown():
    code = Sample("python", "def f(a):\n    if a: return\n" + "    if a: a -= 1\n" * 200)
    answer = code.ask("paths-through", 0, limit=3)
    assert answer.total == 2**200 + 1
    assert [step.symbol for step in answer.steps] == ["return", "end", "end"]
    assert len({step.note for step in answer.steps}) == 3
    assert code.ask("paths-through", 50).total == 2**199
    answer = code.ask("reachable-uses", 0, limit=3)
    assert (len(answer.steps), answer.total) == (3, 201)


def test_python_loop_else_runs_only_without_break():
    code = Sample(
        "python",
        """
        def f(items):
            found = 0
            for item in items:
                if item.skip:
                    continue
                if item.good:
                    found = item
                    break
            else:
                found = None
            return found
        """,
    )
    assert code.definitions(11) == [7, 10]
    assert code.conditions(7) == ["for item in items: loops", "item.skip: false", "item.good: true"]
    assert code.conditions(11) == []


def test_handlers_see_what_was_set_before_a_throw_and_finally_runs_on_every_way_out():
    code = Sample(
        "python",
        """
        def f(a):
            state = 0
            try:
                state = 1
                if a:
                    raise KeyError(a)
                state = work()
            except KeyError as error:
                return state, error
            else:
                state = 3
            finally:
                log(state)
            return state
        """,
    )
    assert code.definitions(9, "state") == [2, 4]
    assert code.definitions(9, "error") == [8]
    assert code.definitions(13) == [2, 4, 7, 11]
    assert code.definitions(14) == [11]
    assert code.exits() == ["9 return", "14 return"]
    assert code.conditions(13) == []
    assert code.conditions(14) == ["try: no exception", "a: false"]
    assert len(code.paths(13)) == len(code.paths()) == 3


def test_a_raise_that_no_handler_surely_takes_may_leave():
    text = "def f():\n    try:\n        raise Odd()\n    except {}:\n        pass\n"
    assert Sample("python", text.format("OSError")).exits() == ["3 raise", "5 end"]
    assert Sample("python", text.format("Exception")).exits() == ["5 end"]


def test_python_scopes_follow_comprehensions_nonlocal_imports_and_patterns():
    code = Sample(
        "python",
        """
        def f(x, é):
            squares = [x * x for x in é]
            def bump():
                nonlocal x
                x = 5
            import os.path
            match (x):
                case [first, *rest] if first:
                    return first, rest, os.sep
                case {"k": first} | Point(x=first):
                    return first.x
                case other:
                    return lambda x: x + other
        """,
    )
    assert code.uses(0, "é") == [2]
    assert code.uses(1, "x") == [7]
    assert code.definitions(7) == [1, 5]
    assert code.definitions(9) == [6, 8]
    assert code.definitions(11) == [10]
    assert code.definitions(13) == [12]
    assert code.exits() == ["9 return", "11 return", "13 return"]
    assert code.ask("reaching-definitions", 5, "x").notices == ["Set outside bump: x."]


def test_a_closure_sees_later_definitions():
    code = Sample(
        "javascript",
        """
        function f() {
          let count = 0;
          setTimeout(() => {
            show(count);
          }, count);
          count = 1;
          return helper();
          function helper() { return count; }
        }
        """,
    )
    assert code.ask("reachable-uses", 6).steps[0] == (4, "count", "in a closure", "show(count);")
    assert code.uses(6) == [4, 8]
    assert code.definitions(5) == [2]
    assert code.definitions(7) == [8]


def test_a_variable_that_may_be_unset_is_pointed_out():
    code = Sample("python", "def f(a):\n    if a:\n        b = 1\n    return b + LIMIT\n")
    assert code.ask("reaching-definitions", 4).notices == ["Set outside f: LIMIT.", "Not set on every path: b."]


def test_short_circuits_make_paths_only_when_they_assign_or_jump():
    code = Sample(
        "python",
        """
        def f(a, b):
            m = None
            if a and (m := find(b)):
                return m
            ok = (a or b or
                  check(m))
            return (1
                    if ok else
                    2)
        """,
    )
    assert code.definitions(4) == [3]
    assert code.definitions(6, "m") == [2, 3]
    assert code.conditions(6)[-1] == "a or b: false"
    assert code.conditions(9)[-1] == "ok: false"
    assert len(code.paths()) == 5


def test_a_statement_of_several_lines_is_asked_about_by_its_first():
    code = Sample("python", "def f(a):\n    b = 1\n    send(\n        a,\n        b,\n    )\n")
    assert code.definitions(3) == [1, 2]
    assert code.definitions(5) == [2]


def test_a_header_does_not_stand_for_the_block_below_it():
    code = Sample("python", "def f(a):\n    with lock():\n        if a:\n            send(a)\n")
    assert code.definitions(2) == []
    assert code.definitions(2, "a") == [1]


def test_fields_of_self_are_followed():
    code = Sample("python", "def f(self, a):\n    if a:\n        self.n = a\n    other.n = 2\n    return self.n\n")
    answer = code.ask("reaching-definitions", 5, "self.n")
    assert ([step.line for step in answer.steps], answer.notices) == ([3], ["Set outside f: self.n."])


def test_the_lines_around_a_closure_belong_to_the_outer_function():
    code = Sample("javascript", "const f =\n  (a) => {\n  a.map((b) => {\n    use(b);\n  }, a);\n};")
    assert code.uses(0) == [3, 5]
    assert code.definitions(3) == code.definitions(5) == [2]
    assert code.uses(3, "b") == [4]


def test_a_ruby_heredoc_is_read_before_its_statement_ends():
    code = Sample("ruby", "def f(a)\n  b = a\n  raise <<~TEXT\n    #{b}\n  TEXT\nend\n")
    assert code.uses(2) == [4]
    assert code.exits() == ["3 raise"]


def test_the_top_level_of_a_script_is_a_function():
    code = Sample("python", "import sys\nn = 1\nif sys.argv:\n    n = 2\ndef g():\n    n = 3\nprint(n)\n")
    assert code.definitions(7) == [2, 4]
    assert code.ask("conditions-for", 4).heading == "Conditions for line 4 in the top level"


def test_javascript_scopes_and_destructuring():
    code = Sample(
        "typescript",
        """
        function f({ a, b: [c] = [] }: T, ...rest: U[]) {
          let x = 1;
          if (a) {
            const x = 2;
            var y = x;
          }
          for (const x of rest) use(x);
          use({ x }, y);
          [x, c] = rest;
          c ??= 3;
          return x + c;
        }
        """,
    )
    assert code.uses(2) == [8]
    assert code.definitions(8) == [2, 5]
    assert code.definitions(11) == [9, 10]
    assert code.uses(0) == [3, 7, 9]


@pytest.mark.parametrize(
    ("language", "header", "footer"),
    [
        ("javascript", "function f(k, x)", ""),
        ("c", "int f(int k, int x)", ""),
        ("java", "class A { int f(int k, int x)", "}"),
    ],
)
def test_cases_fall_through_and_do_runs_once(language, header, footer):
    body = """ {
        switch (k) {
        case 1:
            x = 1;
        case 2:
            use(x);
            break;
        default:
            return 0;
        }
        do {
            x = x + 1;
        } while (x < 9);
        return x;
    }"""
    code = Sample(language, header + body + footer)
    assert code.definitions(6, "x") == [1, 4]
    assert code.conditions(6) == ["switch (k): case 1 | case 2"]
    assert code.definitions(12) == [1, 4, 12]
    assert code.definitions(14) == [12]
    assert len(code.paths()) == 3


@pytest.mark.parametrize(
    ("language", "opening", "inner", "label", "footer"),
    [
        ("javascript", "function f(a, x) { out: for (;;) {", "while (a) {", "out", ""),
        ("java", "class A { int f(int x) { out: while (true) {", "for (int i : a) {", "out", "}"),
        ("go", "func f(x int) int { out: for {", "for range a {", "out", ""),
        ("rust", "fn f(mut x: u8) -> u8 { 'out: loop {", "for i in a {", "'out", ""),
    ],
)
def test_labelled_jumps_leave_the_outer_loop(language, opening, inner, label, footer):
    text = f"""
        {opening}
            {inner}
                if (p(x)) {{ x = 1; break {label}; }}
                if (q) {{ x = 2; continue {label}; }}
            }}
            x = x + 3;
          }}
          return x;
        }}{footer}
        """
    code = Sample(language, text)
    assert code.definitions(8) == [3]
    assert code.uses(4) == [3, 6]
    assert code.exits() == ["8 return"]
    assert "1 repeat" in {path.partition(":")[0] for path in code.paths()}


def test_c_gotos_loop_macros_addresses_and_preprocessor_branches():
    code = Sample(
        "c",
        """
        static int *f(struct list *head) {
            struct item *it;
            int err = 0, n;
            list_for_each_entry(it, head, node) {
                if (read(it, &n))
                    goto fail;
                if (n) break;
            }
        #ifdef DEBUG
            err = 1;
        #endif
        out:
            return err;
        fail:
            err = -1;
            goto out;
        }
        """,
    )
    assert code.definitions(13) == [3, 10, 15]
    assert code.conditions(15) == ["list_for_each_entry(it, head, node): loops", "read(it, &n): true"]
    assert [(s.line, s.note) for s in code.ask("reaching-definitions", 7).steps] == [
        (3, "no value given"),
        (5, "may write"),
    ]
    assert code.definitions(5, "it") == [2, 4]
    assert code.exits() == ["13 return"]
    assert len(code.paths()) == 7


def test_c_annotations_and_constants_that_look_like_them():
    code = Sample("c", "int f(void) {\n  u32 __iomem *p = map();\n  if (*p < LRU_CLOCK_MAX)\n    use(p);\n}")
    assert code.ask("conditions-for", 4)[1:] == ([(3, "true", "", "*p < LRU_CLOCK_MAX")], 1, [])
    assert code.definitions(4) == [2]


def test_cpp_bindings_lambdas_and_exceptions():
    code = Sample(
        "cpp",
        """
        int A::f(Mutex &mu, const Map &map) {
            Lock guard(mu);
            int sum = 0;
            for (const auto &[key, value] : map) sum += value;
            auto add = [&](int sum2) { sum += sum2; };
            if (auto it = find(map); it) throw Missing(it);
            try { add(1); } catch (const Odd &e) { return e.code; }
            return sum;
        }
        """,
    )
    assert code.uses(0) == [2, 4, 6]
    assert code.definitions(8) == [3, 4, 5]
    assert code.exits() == ["6 throw", "7 return", "8 return"]
    assert code.ask("paths-through", 0).heading == "Paths through A::f"


def test_go_shadowing_named_results_defer_select_and_fallthrough():
    code = Sample(
        "go",
        """
        func f(c chan int, k int) (n int, err error) {
            defer func() { log(err) }()
            if err := try(); err != nil {
                panic(err)
            }
            switch k {
            case 1:
                n = 1
                fallthrough
            case 2:
                n++
            }
            select {
            case v := <-c:
                n, err := v, g()
                return n, err
            case <-done:
                err = late
            }
            return
        }
        """,
    )
    assert code.uses(3) == [3, 4]
    assert code.definitions(11) == [1, 8]
    assert code.definitions(20, "n") == [1, 11]
    assert code.definitions(20, "err") == [18]
    assert code.uses(18) == [2, 20]
    assert code.definitions(16) == [15]
    assert code.exits() == ["4 panic", "16 return", "20 return"]
    assert code.paths(8)[-1] == "20 return: 2 defers, 3 false, 6 case 1, 13 case <-done"


def test_java_switch_expressions_resources_and_patterns():
    code = Sample(
        "java",
        """
        class A { int f(Object o, int k) {
            if (!(o instanceof Shape s)) throw new Odd();
            int size = switch (k) {
                case 1 -> s.size;
                case 2 -> { k = 7; yield 0; }
                case 3 -> throw new Odd();
            };
            try (var in = open(s)) {
                return in.read(size, k);
            }
        }}
        """,
    )
    assert code.uses(2) == [4, 8]
    assert code.definitions(9) == [1, 3, 5, 8]
    assert sorted(code.paths(9)) == ["9 return: 2 false, 3 case 1", "9 return: 2 false, 3 case 2"]


def test_csharp_out_arguments_goto_case_and_yield_break():
    code = Sample(
        "csharp",
        """
        class A { IEnumerable<int> F(string text, int n) {
            var name = text ?? throw new Odd();
            if (!int.TryParse(name, out n)) yield break;
            switch (n) {
                case 1:
                    n = 5;
                    goto case 2;
                case 2:
                    yield return n;
                    break;
            }
            var (a, b) = Split(n);
            Use(a is Shape s ? s : b);
        }}
        """,
    )
    assert code.definitions(9) == [3, 6]
    assert code.exits() == ["2 throw", "3 yield break", "14 end"]
    assert code.conditions(3) == ["text: not null", "!int.TryParse(name, out n): true"]
    assert code.definitions(13) == [12, 13]


def test_csharp_directives_make_no_paths():
    code = Sample("csharp", "class A { int F() {\n#if X\n  G();\n#endif\n  return 1;\n#pragma warning restore\n}}")
    assert code.paths() == ["5 return: "]


def test_rust_question_marks_let_else_and_tail_expressions():
    code = Sample(
        "rust",
        """
        fn f(x: Option<u8>) -> Result<u8> {
            let file = open()?;
            let Some(n) = file.size else { return Ok(0) };
            if let Some(x) = x {
                println!("{x}");
                Ok(x)
            } else {
                match x {
                    None if n > 1 => Ok(n),
                    Some(n) => { log(file.n); Ok(n) }
                    _ => unreachable!(),
                }
            }
        }
        """,
    )
    assert code.exits() == ["2 ?", "3 return", "6 return", "9 return", "10 return", "11 unreachable!"]
    assert code.uses(0) == [4, 8]
    assert code.uses(4) == [5, 6]
    assert code.uses(3) == [9]
    assert code.conditions(6) == ["open()?: ok", "let Some(n) = file.size: true", "let Some(x) = x: true"]


def test_a_rust_statement_may_be_compiled_out():
    code = Sample("rust", "fn f() -> u8 {\n  #[cfg(unix)]\n  return 1;\n  2\n}")
    assert code.conditions(4) == ["#[cfg(unix)]: false"]


def test_ruby_modifiers_blocks_and_rescue():
    code = Sample(
        "ruby",
        """
        def f(items, limit: 3)
          raise ArgumentError unless items
          sum = 0
          items.each do |item, limit|
            next if item.nil?
            return item if limit
            sum += item
          end
          sum -= 1 until sum < limit
          save(sum:) or raise
          sum
        rescue Timeout => e
          sum = e.partial
          retry
        ensure
          log(sum)
        end
        """,
    )
    assert code.conditions(7) == [
        "items: true",
        "items.each do |item, limit|: loops",
        "item.nil?: false",
        "limit: false",
    ]
    assert code.definitions(9, "limit") == [1]
    assert code.definitions(10) == [3, 7, 9]
    assert code.uses(13) == [16]
    assert code.exits() == ["2 raise", "6 return", "10 raise", "11 return"]


def test_ruby_case_returns_the_value_of_its_arm():
    code = Sample(
        "ruby",
        """
        def f(a)
          case a
          when 1, 2 then :small
          when 3
            b = a
            b
          else
            fail
          end
        end
        """,
    )
    assert code.paths() == ["3 return: 2 when 1, 2", "6 return: 2 when 3", "8 fail: 2 else"]


def _random_block(chance, lines, depth, in_loop):
    """Appends statements in which each write stores its line, and each read and condition reports its own."""

    def add(text):
        lines.append("    " * depth + text.replace("@", str(len(lines) + 1)))

    simple = ["x = @", "x = @", "see(@, x)", "see(@, x)"]
    jumps = ["return", "raise KeyError", *["break", "continue"] * in_loop]
    compound = [["if flip(@):"], ["if flip(@):", "elif flip(@):", "else:"], ["while flip(@):", "else:"]]
    compound += [["try:", "except KeyError:", "else:"], ["try:", "finally:"], ["try:", "except OSError:", "finally:"]]
    for _ in range(chance.randint(1, 2) if depth > 1 else 3):
        if depth < 4 and len(lines) < 25 and chance.random() < 0.6:
            for header in chance.choice(compound):
                add(header)
                _random_block(chance, lines, depth + 1, in_loop or header.startswith("while"))
        else:
            add(chance.choice(simple))
    if depth > 1 and chance.random() < 0.2:
        add(chance.choice(jumps))


@pytest.mark.parametrize("seed", range(8))
def test_whatever_a_random_program_does_when_run_was_foreseen(seed):
    chance, lines = random.Random(seed), ["def f():", "    x = 2"]
    _random_block(chance, lines, 1, False)
    code = Sample("python", "\n".join([*lines, f"    see({len(lines) + 1}, x)"]))
    seen, outcomes = defaultdict(list), {}

    def flip(line):
        outcomes[line] = chance.random() < 0.5
        return outcomes[line]

    def see(line, value):
        seen[line].append((value, dict(outcomes)))
        if may_throw and chance.random() < 0.1:
            raise chance.choice([KeyError, OSError])

    program = {"flip": flip, "see": see}
    exec(code.text, program)
    for may_throw in False, True:
        seen.clear()
        for _ in range(300):
            outcomes.clear()
            with suppress(KeyError, OSError):
                program["f"]()
        assert seen
        for line, visits in seen.items():
            if may_throw:
                assert {value for value, _ in visits} <= set(code.definitions(line, "x")), code.text
                continue
            for step in code.ask("conditions-for", line).steps:
                is_needed = step.symbol in ("true", "false") and "if reached" not in step.note
                if is_needed and lines[step.line - 1].lstrip().startswith(("if", "elif")):
                    assert {taken.get(step.line) for _, taken in visits} == {step.symbol == "true"}, code.text


def test_dead_code_is_called_unreachable():
    code = Sample("python", "def f(a):\n    return a\n    print(a)\n")
    for verb in ("paths-through", "conditions-for", "reaching-definitions", "reachable-uses"):
        answer = code.ask(verb, 3)
        assert (answer.total, answer.notices) == (0, ["No path reaches line 3."])


def test_broken_code_is_answered_with_a_warning():
    code = Sample("python", "def f(a):\n    b = a\n    c = = 1\n    return b\n")
    answer = code.ask("reaching-definitions", 4)
    assert [step.line for step in answer.steps] == [2]
    assert "Line 3 could not be parsed" in answer.notices[0]


def test_bad_questions_say_what_to_ask_instead():
    code = Sample("python", "def f(a):\n    b = a\n    # Why.\n    return b\n")
    assert "nearest that has one is line 4" in code.refusal("conditions-for", 3)
    assert "It has a, b." in code.refusal("reaching-definitions", 4, "c")
    assert "lines 1 to 4" in code.refusal("paths-through", 5)
    assert "python, javascript" in Sample("lua", "x = 1").refusal("paths-through", 1)
    assert "not inside a function" in Sample("go", "package p\nvar x = 1").refusal("paths-through", 2)
    assert "has no body" in Sample("java", "interface A { int f(); }").refusal("paths-through", 0)


def test_limits_are_named_and_long_chains_are_not_nesting():
    nested = Sample("javascript", "function f(a) {" + "if (a) {" * 2000 + "}" * 2001)
    assert "100 levels of nesting" in nested.refusal("reachable-uses", 0)
    huge = Sample("javascript", "function f(a) {" + "if (a) g();" * 15_000 + "}")
    assert "150,000 syntax nodes" in huge.refusal("paths-through", 0)
    copied = Sample("javascript", "function f(a) { try {" + "if (a) return;" * 300 + "} finally {" + "a;" * 300 + "}}")
    assert "60,000 flow points" in copied.refusal("paths-through", 0)
    wide = Sample("c", "int f() {" + "".join(f"int v{n} = 1;" for n in range(1500)) + "}")
    assert "2,000,000 steps" in wide.refusal("reaching-definitions", 0)
    assert wide.definitions(0, "v7") == [1]
    chain = Sample("javascript", "function f(a) {" + "if (a) g(); else " * 500 + "return a" + " || a + 1" * 2000 + "}")
    assert chain.ask("paths-through", 0).total == 501
    deep = Sample("python", "def f(a):\n    return " + "[" * 3000 + "a" + "]" * 3000)
    assert deep.uses(0) == [2]


def test_libcst_is_not_imported_until_python_variables_are_asked_about():
    program = (
        "import sys; from codelode.daemon.flow.verbs import *; from codelode.daemon.parsing.languages import *\n"
        "for verb in 'paths-through', 'reachable-uses':\n"
        "    trace('a = 1', LANGUAGES['python'], FlowQuestion(verb, 1, None, 9, False)); print('libcst' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "True"]
