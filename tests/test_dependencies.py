"""Which libraries a project uses, where they are installed, and which of their files are read."""

import base64
import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import REPOSITORY, wait_until, write

from codelode.daemon.libraries.dependencies import pages, view
from codelode.daemon.libraries.dependencies.installed import find_installed, pages_of
from codelode.daemon.libraries.dependencies.survey import dependencies_of
from codelode.daemon.libraries.records import Dependency
from codelode.daemon.workspace.files import settled_stamp_of

SITE = ".venv/lib/python3.11/site-packages"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GEM_", "BUNDLE_", "CARGO_", "GOPATH", "GOMODCACHE", "POETRY_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return write(tmp_path / "home", {"notes.md": "private"})


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def surveyed(root, files=None):
    """Each dependency as `name version scope`."""
    found, problems = dependencies_of(str(write(root, files or {})))
    assert problems == []
    return {" ".join(filter(None, entry[1:4])) for entry in found}


def versions(root, name, ecosystem=""):
    return [package.version for package in find_installed(str(root), name, ecosystem)]


def paths(root, name):
    return [page.path for page in pages_of(find_installed(str(root), name)[0]).pages]


def distribution(name, version, files, claims=(), site=SITE):
    info = f"{name}-{version}.dist-info"
    metadata = f"Name: {name}\nVersion: {version}\nDescription-Content-Type: text/markdown\n\n# {name}\n"
    record = "".join(f"{path},,\n" for path in (*files, *claims, f"{info}/METADATA"))
    inside = {**files, f"{info}/METADATA": metadata, f"{info}/RECORD": record}
    return {f"{site.rsplit('/lib/', 1)[0]}/pyvenv.cfg": "", **{f"{site}/{path}": text for path, text in inside.items()}}


def module(folder, name, version, files=None):
    inside = {"package.json": json.dumps({"name": name, "version": version}), **(files or {})}
    return {f"{folder}/{path}": text for path, text in inside.items()}


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


NPM_WORKSPACE = {
    "package.json": json.dumps(
        {
            "workspaces": ["libs/{a,b}/**", "!libs/b/old"],
            "dependencies": {"debug": "^4", "old-ms": "npm:ms@^1", "member": "*"},
            "devDependencies": {"@scope/lint": "^3"},
        }
    ),
    "libs/a/deep/package.json": '{"name": "member", "dependencies": {"debug": "catalog:legacy"}}',
    "libs/b/old/package.json": '{"dependencies": {"excluded": "1.0.0"}}',
}
CATALOG = "catalogs:\n  legacy:\n    debug: ^2\n"
PACKAGE_LOCK = json.dumps(
    {
        "lockfileVersion": 3,
        "packages": {
            "": {},
            "libs/a/deep": {"name": "member", "version": "1.0.0"},
            "libs/a/deep/node_modules/debug": {"version": "2.6.9"},
            "node_modules/@scope/lint": {"version": "3.10.0", "dev": True},
            "node_modules/debug": {"version": "4.4.0"},
            "node_modules/debug/node_modules/ms": {"version": "2.1.3"},
            "node_modules/member": {"resolved": "libs/a/deep", "link": True},
            "node_modules/old-ms": {"name": "ms", "version": "1.0.0"},
        },
    }
)
PNPM_5 = """\
lockfileVersion: 5.4
importers:
  .:
    dependencies: {debug: 4.4.0_ms@2.1.3, old-ms: /ms/1.0.0, member: 'link:libs/a/deep'}
    devDependencies: {'@scope/lint': 3.10.0}
  libs/a/deep:
    dependencies: {debug: 2.6.9}
packages:
  /@scope/lint/3.10.0: {dev: true}
  /debug/2.6.9: {}
  /debug/4.4.0_ms@2.1.3: {}
  /ms/1.0.0: {}
  /ms/2.1.3: {}
"""
PNPM_LATER = """\
lockfileVersion: '{number}'
importers:
  .:
    dependencies:
      debug: {{specifier: ^4, version: 4.4.0(ms@2.1.3)}}
      member: {{specifier: '*', version: 'link:libs/a/deep'}}
      old-ms: {{specifier: 'npm:ms@^1', version: {slash}ms@1.0.0}}
    devDependencies:
      '@scope/lint': {{specifier: ^3, version: 3.10.0}}
  libs/a/deep:
    dependencies:
      debug: {{specifier: 'catalog:legacy', version: 2.6.9}}
packages:
  '{slash}@scope/lint@3.10.0': {{}}
  {slash}debug@2.6.9: {{}}
  {slash}debug@4.4.0{peers}: {{}}
  {slash}ms@1.0.0: {{}}
  {slash}ms@2.1.3: {{}}
"""
YARN_CLASSIC = """\
# yarn lockfile v1

"@scope/lint@^3", "@scope/lint@^3.1":
  version "3.10.0"

debug@^2:
  version "2.6.9"

debug@^4:
  version "4.4.0"
  dependencies:
    version "9.9.9"

ms@^2:
  version "2.1.3"

"old-ms@npm:ms@^1":
  version "1.0.0"
"""
YARN_BERRY = "__metadata:\n  version: 8\n" + "".join(
    f'\n"{descriptors}":\n  version: {version}\n  resolution: "{resolution}"\n'
    for descriptors, version, resolution in (
        ("@scope/lint@npm:3.10.0", "3.10.0", "@scope/lint@npm:3.10.0"),  # As `resolutions` leaves it.
        ("debug@npm:^2, debug@npm:^2.6", "2.6.9", "debug@npm:2.6.9"),
        ("debug@npm:^4", "4.4.0", "debug@npm:4.4.0"),
        ("member@npm:*, member@workspace:libs/a/deep", "0.0.0-use.local", "member@workspace:libs/a/deep"),
        ("ms@npm:^2", "2.1.3", "ms@npm:2.1.3"),
        ("old-ms@npm:ms@^1", "1.0.0", "ms@npm:1.0.0"),
    )
)
IN_NPM_WORKSPACE = {
    "debug 4.4.0 runtime",
    "debug 2.6.9 runtime",
    "ms 1.0.0 runtime",
    "@scope/lint 3.10.0 development",
    "ms 2.1.3 transitive",
}
NPM_LOCKS = {
    "npm": {"package-lock.json": PACKAGE_LOCK},
    "shrinkwrap": {"npm-shrinkwrap.json": PACKAGE_LOCK},
    "pnpm 5": {"pnpm-lock.yaml": PNPM_5},
    "pnpm 6": {"pnpm-lock.yaml": PNPM_LATER.format(number="6.0", slash="/", peers="(ms@2.1.3)")},
    "pnpm 9": {"pnpm-lock.yaml": PNPM_LATER.format(number="9.0", slash="", peers="")},
    "yarn classic": {"yarn.lock": YARN_CLASSIC, ".yarnrc.yml": CATALOG},
    "yarn berry": {"yarn.lock": YARN_BERRY, ".yarnrc.yml": CATALOG},
}
PROJECTS = {name: (NPM_WORKSPACE | files, IN_NPM_WORKSPACE) for name, files in NPM_LOCKS.items()}
PROJECTS["npm 1"] = (
    {
        "package.json": '{"dependencies": {"debug": "^4", "old-ms": "npm:ms@^1", "near": "file:near"}}',
        "package-lock.json": """{"lockfileVersion": 1, "dependencies": {
            "debug": {"version": "4.4.0", "dependencies": {"ms": {"version": "2.1.3"}}},
            "near": {"version": "file:near"}, "old-ms": {"version": "npm:ms@1.0.0"}}}""",
    },
    {"debug 4.4.0 runtime", "ms 1.0.0 runtime", "ms 2.1.3 transitive"},
)
PROJECTS["pnpm without a lock"] = (
    {
        "pnpm-workspace.yaml": "packages:\n  - a/b/*\ncatalog:\n  zod: &pin 3.22.0\n  twin: *pin\n",
        "a/b/c/package.json": '{"dependencies": {"zod": "catalog:", "twin": "catalog:", "ms": "^2", "vue": "^3"}}',
        **module("node_modules/ms", "ms", "2.1.3"),
    },
    {"zod 3.22.0 runtime", "twin 3.22.0 runtime", "ms 2.1.3 runtime", "vue runtime"},
)
PROJECTS["uv"] = (
    {
        "pyproject.toml": """\
[project]
name = "shop"
dependencies = ["Flask[async]>=2", "shop_core"]
optional-dependencies = { cache = ["redis==5.0.1"], test = ["shop[cache]", "pytest"] }
[dependency-groups]
dev = ["ruff", { include-group = "other" }]
[tool.uv.workspace]
members = ["a/b/*"]
""",
        "a/b/core/pyproject.toml": '[project]\nname = "shop-core"\ndependencies = ["numpy"]\n',
        "uv.lock": """\
package = [
  { name = "flask", version = "3.0.0", source = { registry = "r" } },
  { name = "jinja2", version = "3.1.4", source = { registry = "r" } },
  { name = "numpy", version = "1.26.4", source = { registry = "r" } },
  { name = "numpy", version = "2.1.0", source = { registry = "r" } },
  { name = "ruff", version = "0.6.0", source = { registry = "r" } },
  { name = "shop", source = { editable = "." } },
]
""",
    },
    {
        *("flask 3.0.0 runtime", "redis 5.0.1 runtime", "numpy 1.26.4 runtime", "numpy 2.1.0 runtime"),
        *("pytest development", "ruff 0.6.0 development", "jinja2 3.1.4 transitive"),
    },
)
PROJECTS["poetry"] = (
    {
        "pyproject.toml": """\
[tool.poetry.dependencies]
python = "^3.11"
Django = { version = "^4", extras = ["argon2"] }
near = { path = "../near" }
[tool.poetry.dev-dependencies]
black = "24.1.0"
[tool.poetry.group.qa.dependencies]
pytest = [{ version = "^8", python = ">=3.9" }]
""",
        "poetry.lock": """\
package = [
  { name = "Django", version = "4.2.1" },
  { name = "near", version = "0.1.0", source = { type = "directory", url = "../near" } },
  { name = "pytest", version = "8.0.0" },
  { name = "sqlparse", version = "0.5.0" },
]
""",
    },
    {"django 4.2.1 runtime", "black 24.1.0 development", "pytest 8.0.0 development", "sqlparse 0.5.0 transitive"},
)
PROJECTS["requirements"] = (
    {
        "requirements.txt": """\
--index-url https://example.invalid/simple
-r pins/base.txt  # shared
-c pins/limits.txt
-e .
./wheels/near-1.0-py3-none-any.whl
celery>=5 ; python_version > "3"
git+https://example.invalid/tool.git#egg=Tool
""",
        "pins/base.txt": """\
-r ../requirements.txt
flask==2.3.3 \\
    --hash=sha256:00
    # via -r base.in
jinja2==3.1.4
    # via
    #   flask
""",
        "pins/limits.txt": "celery==5.3.0\nunused==1.0\n",
        "requirements/dev.txt": "-r ../pins/base.txt\npytest==8.*\n",
    },
    {"flask 2.3.3 runtime", "celery 5.3.0 runtime", "tool runtime", "pytest development", "jinja2 3.1.4 transitive"},
)
PROJECTS["bundler"] = (
    {
        "Gemfile": """\
gemspec
gem "rails", "~> 7.1"
group :development, :test do
  if ENV["CI"]
    gem 'simplecov'
  end
  gem "rspec" # Not in production.
end
gem "nokogiri"
gem "pry",
    group: :development
gem "near", path: "../near"
""",
        "shop.gemspec": 'Gem::Specification.new do |s|\n  s.add_development_dependency "rake", "13.0.1"\nend\n',
        "Gemfile.lock": """\
PATH
  remote: .
  specs:
    shop (0.1.0)
      zeitwerk (>= 2)

GEM
  remote: https://example.invalid/
  specs:
    nokogiri (1.16.0-arm64-darwin)
    nokogiri (1.16.0-x86_64-linux)
    rack (3.0.0)
    rails (7.1.2)
      rack (>= 2)
    rspec (3.12.0)
    zeitwerk (2.6.0)

DEPENDENCIES
  rails (~> 7.1)
  rspec
  shop!
""",
    },
    {
        *("rails 7.1.2 runtime", "nokogiri 1.16.0 runtime", "zeitwerk 2.6.0 runtime", "rack 3.0.0 transitive"),
        *("rspec 3.12.0 development", "simplecov development", "pry development", "rake 13.0.1 development"),
    },
)
PROJECTS["cargo"] = (
    {
        "Cargo.toml": """\
[workspace]
members = ["a/b/*"]
[workspace.dependencies]
old = { package = "rand", version = "0.7" }
""",
        "a/b/app/Cargo.toml": """\
[package]
name = "app"
[dependencies]
old.workspace = true
base = { path = "../../base" }
[target.'cfg(unix)'.dev-dependencies]
rand = "0.8"
""",
        "a/base/Cargo.toml": '[package]\nname = "base"\n[dependencies]\nserde_json = "1"\n',
        "Cargo.lock": """\
package = [
  { name = "app", version = "0.1.0", dependencies = ["base", "rand 0.7.3", "rand 0.8.5"] },
  { name = "base", version = "0.1.0", dependencies = ["serde_json"] },
  { name = "itoa", version = "1.0.9", source = "r" },
  { name = "rand", version = "0.7.3", source = "r" },
  { name = "rand", version = "0.8.5", source = "r" },
  { name = "serde_json", version = "1.0.1", source = "r" },
]
""",
    },
    {"rand 0.7.3 runtime", "rand 0.8.5 development", "serde_json 1.0.1 runtime", "itoa 1.0.9 transitive"},
)
PROJECTS["go"] = (
    {
        "go.mod": """\
module example.com/shop
go 1.24
require github.com/BurntSushi/toml v1.3.2 // for settings
require (
\t"example.com/chi/v5" v5.0.0
\texample.com/forked v1.0.0
\texample.com/near v0.0.0
\texample.com/sys v0.1.0 // indirect
\texample.com/tools v0.2.0 // indirect
)
tool example.com/tools/cmd/stringer
replace example.com/near => ../near
replace (
\texample.com/forked v1.0.0 => example.com/fork v1.0.1
\texample.com/sys v0.0.9 => example.com/sys v0.3.0
)
"""
    },
    {
        *("github.com/BurntSushi/toml v1.3.2 runtime", "example.com/chi/v5 v5.0.0 runtime"),
        *("example.com/fork v1.0.1 runtime", "example.com/sys v0.1.0 transitive"),
        "example.com/tools v0.2.0 development",
    },
)


@pytest.mark.parametrize("kind", PROJECTS)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_versions_and_scopes_are_read_however_the_files_were_saved(root, kind, encoding, line_end):
    files, expected = PROJECTS[kind]
    saved = {path: text.replace("\n", line_end).encode(encoding) for path, text in files.items()}
    assert surveyed(root, saved) == expected


@pytest.mark.parametrize("kind", PROJECTS)
def test_a_project_two_folders_down_is_read_alike(root, kind):
    files, expected = PROJECTS[kind]
    assert surveyed(root, {f"services/api/{path}": text for path, text in files.items()}) == expected


def test_a_real_lock_file_agrees_with_the_environment_made_from_it():
    (found,) = [entry for entry in dependencies_of(str(REPOSITORY)).found if entry.name == "pytest"]
    assert found == Dependency("pypi", "pytest", pytest.__version__, "development", "uv.lock")


def test_a_go_workspace_names_members_and_overrides_their_replacements(root):
    files = {
        "go.work": "use (\n\t./a/b/app\n\t./lib\n)\nreplace x.io/dep => x.io/dep v2.0.0\n",
        "a/b/app/go.mod": "module app\nrequire x.io/lib v0.1.0\nrequire x.io/dep v1.0.0\nreplace x.io/dep => ./d\n",
        "lib/go.mod": "module x.io/lib\n",
    }
    assert surveyed(root, files) == {"x.io/dep v2.0.0 runtime"}


def test_the_named_package_manager_decides_between_lock_files(root):
    manifest = '{"packageManager": "npm@10.0.0", "dependencies": {"debug": "^2"}}'
    files = {"package.json": manifest, "package-lock.json": PACKAGE_LOCK, "yarn.lock": YARN_CLASSIC}
    assert "debug 4.4.0 runtime" in surveyed(root, files)


def test_examples_are_for_development_and_fixtures_are_not_read(root):
    files = {"examples/blog/requirements.txt": "flask==2.0\n", "tests/fixtures/requirements.txt": "django==1.0\n"}
    assert surveyed(root, files) == {"flask 2.0 development"}


def test_the_environment_gives_only_the_versions_that_no_file_does(root):
    files = {"requirements.txt": "flask\nredis==4.0\n"}
    for name, version in (("Flask", "3.0"), ("redis", "5.0"), ("Jinja2", "3.1"), ("mine", "0.1")):
        files |= distribution(name, version, {})
    files[f"{SITE}/mine-0.1.dist-info/direct_url.json"] = '{"dir_info": {"editable": true}}'
    assert surveyed(root, files) == {"flask 3.0 runtime", "redis 4.0 runtime", "jinja2 3.1 transitive"}


def test_each_change_is_noticed_at_once(root):
    assert surveyed(root, {"a/b/notes.txt": ""}) == set()
    for version in range(10):
        assert surveyed(root, {"a/b/requirements.txt": f"flask=={version}"}) == {f"flask {version} runtime"}
    wait_until(lambda: settled_stamp_of(str(root / "a/b/requirements.txt")))
    assert surveyed(root) == {"flask 9 runtime"}
    assert surveyed(root, {"a/b/requirements.txt": "flask>=9"}) == {"flask runtime"}
    assert versions(root, "flask") == []
    assert surveyed(root, distribution("flask", "9.1", {})) == {"flask 9.1 runtime"}
    assert versions(root, "flask") == ["9.1"]
    shutil.rmtree(root / ".venv")
    (root / "a/b/requirements.txt").unlink()
    assert (surveyed(root), versions(root, "flask")) == (set(), [])


def test_a_lock_file_is_read_once_for_all_threads_while_it_is_unchanged(root, monkeypatch):
    files, expected = PROJECTS["pnpm 9"]
    write(root, files)
    wait_until(lambda: all(settled_stamp_of(str(path)) for path in (root, *root.rglob("*"))))
    assert surveyed(root) == expected
    reads, read_within = [], view.read_within
    monkeypatch.setattr(view, "read_within", lambda *arguments: reads.append(arguments) or read_within(*arguments))
    write(root, {"unrelated.txt": ""})
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(surveyed, [root] * 20)) == [expected] * 20
    assert reads == []


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("package.json", '{"dependencies": ', "line 1"),
        ("package.json", '{"dependencies": ["a"]}', "dependencies is not a mapping"),
        ("package-lock.json", "[" * 100_000, "structure"),
        ("package-lock.json", '{"packages": {"node_modules/a": 3}}', "structure"),
        ("pnpm-lock.yaml", "packages:\n  a: [\n", "line 3"),
        ("pnpm-lock.yaml", "- " * 100_000, "nested"),
        ("yarn.lock", "<<<<<<< HEAD\n", "merge conflict"),
        ("pyproject.toml", "[project", "Expected"),
        ("pyproject.toml", '[project]\ndependencies = ["a b"]', "'a b' is not a requirement"),
        ("uv.lock", "package = [1]", "structure"),
        ("requirements-dev.txt", "\nflask = 1\n", "line 2"),
        ("requirements-dev.txt", "-r absent.txt\n", "absent.txt, which is missing"),
        ("Gemfile.lock", "what is this", "no section"),
        ("Cargo.toml", "[dependencies]\na = 1", "structure"),
        ("go.mod", "module a\nrequire b\n", "line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named_and_loses_nothing_else(root, path, text, cause):
    found, (problem,) = dependencies_of(str(write(root, {"requirements.txt": "flask==3.0\n", path: text})))
    assert [entry.name for entry in found] == ["flask"]
    assert problem.startswith(f"{path}: ")
    assert cause in problem


def test_no_include_glob_link_or_pipe_leads_the_survey_astray(root, home):
    write(home, {"requirements.txt": "leak==1.0\n", "package.json": '{"dependencies": {"leak": "1.0.0"}}'})
    write(home, distribution("leak", "1.0", {}))
    includes = f"-r ../home/requirements.txt\n-r {home}/requirements.txt\n-r away/requirements.txt\n-r .env\n"
    manifest = {"workspaces": ["../home", "away", str(home)], "dependencies": {"../../home": "*"}}
    write(root, {"requirements.txt": includes, ".env": "leak\n", "package.json": json.dumps(manifest)})
    link(root / "away", home)
    link(root / ".venv", home / ".venv")
    link(root / "requirements-dev.txt", home / "requirements.txt")
    os.mkfifo(root / "uv.lock")
    found, problems = dependencies_of(str(root))
    assert found == []
    assert {problem.partition(":")[0] for problem in problems} == {
        *("requirements.txt", "away/requirements.txt", "requirements-dev.txt"),
        *(".env", ".venv", "package.json", "uv.lock"),
    }


def test_a_python_package_is_found_by_either_name_and_read_with_its_stubs(root):
    source = ("yaml/_private.py", "yaml/loader.py", "yaml/test/client.py", "yaml/tests/a.py", "yaml/test_a.py")
    files = {path: f"# {path}" for path in source} | {"yaml/_yaml.so": "\0", "yaml/__pycache__/a.pyc": "\0"}
    (plain,) = find_installed(str(write(root, distribution("PyYAML", "6.0", files))), "PyYAML")
    write(root, distribution("types_PyYAML", "6.0.1", {"yaml-stubs/loader.pyi": "def load(): ..."}))
    (package,) = find_installed(str(root), "yaml")
    assert package[:3] == plain[:3] == ("pypi", "pyyaml", "6.0")
    assert package.stamp != plain.stamp
    harvest = pages_of(package)
    assert (harvest.source, harvest.limit, harvest.pages[0][:2]) == ("installed", "", ("README.md", b"# PyYAML\n"))
    assert paths(root, "yaml")[1:] == ["yaml-stubs/loader.pyi", "yaml/loader.py", source[2], "yaml/_private.py"]
    assert versions(root, "yaml", "npm") == []


def test_every_environment_is_searched_and_the_pinned_version_is_first(root, home, monkeypatch):
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(root.resolve())).digest()).decode()[:8]
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(home))
    write(home, distribution("flask", "2.0", {}, site=f"shop-{digest}-py3.12/lib/python3.12/site-packages"))
    write(home, distribution("flask", "0.9", {}, site="other-AAAAAAAA-py3.12/lib/python3.12/site-packages"))
    write(root, distribution("flask", "3.0", {}) | distribution("flask", "1.0", {}, site=f"apps/api/{SITE}"))
    write(root, {"pyproject.toml": '[project]\ndependencies = ["flask==2.0"]', "poetry.lock": ""})
    assert versions(root, "flask") == ["2.0", "1.0", "3.0"]


def test_a_record_cannot_claim_files_elsewhere(root, home):
    claims = ("../../../../own.md", str(home / "notes.md"), "a/link.md", "a/away/notes.md", "a/pipe.py", "a/\0.py")
    files = {"a/real.py": "x = 1", "a/.ssh/readme.md": "key", "a/.env.py": "key"}
    write(root, {"own.md": "private", **distribution("a", "1.0", files, claims)})
    link(root / SITE / "a/link.md", home / "notes.md")
    link(root / SITE / "a/away", home)
    os.mkfifo(root / SITE / "a/pipe.py")
    assert paths(root, "a") == ["README.md", "a/real.py"]


def test_node_packages_are_found_in_members_under_aliases_and_nested(root):
    write(root, NPM_WORKSPACE | NPM_LOCKS["npm"])
    for folder, entry in json.loads(PACKAGE_LOCK)["packages"].items():
        if "node_modules" in folder and "version" in entry:
            write(root, module(folder, entry.get("name", folder.rpartition("node_modules/")[2]), entry["version"]))
    write(root, module("libs/a/deep", "member", "1.0.0"))
    link(root / "node_modules/member", "../libs/a/deep")
    assert versions(root, "debug") == ["4.4.0", "2.6.9"]
    assert versions(root, "ms") == versions(root, "old-ms") == ["1.0.0", "2.1.3"]
    assert versions(root, "@Scope/Lint") == ["3.10.0"]
    assert versions(root, "member") == []


def test_pnpm_links_are_followed_and_each_version_gets_its_own_types(root):
    write(root, {"package.json": '{"dependencies": {"@s/ui": "^2"}}'})
    for name, version in (("@s/ui", "1.0.0"), ("@s/ui", "2.0.0"), ("@types/s__ui", "2.1.0")):
        folder = f"node_modules/.pnpm/{name.replace('/', '+')}@{version}/node_modules/{name}"
        write(root, module(folder, name, version, {"index.d.ts" if "types" in name else "index.js": name}))
        if version != "1.0.0":
            link(root / "node_modules" / name, root / folder)
    new, old = find_installed(str(root), "@s/ui")
    assert [page.path for page in pages_of(new).pages] == ["@types/s__ui/index.d.ts", "index.js"]
    assert [page.path for page in pages_of(old).pages] == ["index.js"]


def test_no_name_or_link_leads_to_a_package_elsewhere(root, home):
    write(home, module(".", "x", "1.0.0") | module("node_modules/y", "y", "1.0.0"))
    write(root, {"package.json": "{}", **module("node_modules/z", "z", "1.0.0", {"index.js": "z"})})
    link(root / "node_modules/x", home)
    link(root / "node_modules/y", home / "node_modules/y")
    link(root / "node_modules/@types/z", home)
    link(root / "node_modules/z/docs", home)
    link(root / "node_modules/z/README.md", home / "notes.md")
    os.mkfifo(root / "node_modules/z/pipe.js")
    for name in ("x", "y", "../../home", str(home), "z/../x", "", "*"):
        assert versions(root, name, "npm") == []
    assert paths(root, "z") == ["index.js"]


def test_a_node_package_is_read_most_useful_first_and_each_module_once(root):
    wanted = ["README.md", "docs/guide.md", "CHANGELOG.md", "dist/a.d.ts", "index.js", "src/a.ts", "dist/esm/b.js"]
    unwanted = ["dist/a.d.cts", "dist/esm/a.js", "dist/cjs/a.js", "dist/cjs/b.js", "dist/b.min.js", "dist/a.js.map"]
    unwanted += ["test/a.js", "src/a.test.ts", "LICENSE.md", ".npmrc", "node_modules/other/index.js", "logo.png"]
    files = {path: f"// The file {path}\n" for path in wanted + unwanted}
    files |= {"dist/packed.js": "a();" * 500, "dist/native.js": "\0\0\1\2\0\0\0\0", "copy/again.js": files["index.js"]}
    write(root, {"package.json": "{}", **module("node_modules/p", "p", "1.0.0", files)})
    assert paths(root, "p") == wanted


def test_a_bundle_is_left_out_when_its_sources_are_there(root):
    sources = {f"lib/part{number}.js": f"export const part = {number};\n" for number in range(10)}
    files = sources | {"dist/whole.js": "".join(sources.values())}
    write(root, {"package.json": "{}", **module("node_modules/p", "p", "1.0.0", files)})
    assert paths(root, "p") == list(sources)


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 1), ("MAX_BYTES", 10), ("MAX_FILE_BYTES", 10)])
def test_files_past_a_limit_are_owned_up_to(root, monkeypatch, limit, value):
    write(root, {"package.json": "{}", **module("node_modules/p", "p", "1.0.0", {"README": "p", "a.js": "a" * 20})})
    monkeypatch.setattr(pages, limit, value)
    harvest = pages_of(find_installed(str(root), "p")[0])
    assert [page.path for page in harvest.pages] == ["README"]
    assert f" {value} " in harvest.limit


def test_gems_are_found_in_the_bundle_and_on_the_machine(root, home, monkeypatch):
    monkeypatch.setenv("GEM_HOME", str(home / "custom"))
    write(home, {"custom/gems/shopkit-3.0.0-x86_64-linux/a.rb": "a", "custom/gems/shopkit-test-9.0/a.rb": "a"})
    write(home, {f".rbenv/versions/3.3.0/lib/ruby/gems/3.3.0/gems/shopkit-2.0.0/{p}": p for p in ("a.rb", "spec/b.rb")})
    assert versions(root, "shopkit") == []
    write(root, {"Gemfile": 'gem "shopkit", "2.0.0"', "vendor/bundle/ruby/3.3.0/gems/shopkit-1.0.0/a.rb": "a"})
    write(root, {".bundle/config": '---\nBUNDLE_PATH: "mine"\n', "mine/ruby/3.3.0/gems/shopkit-1.5.0/a.rb": "a"})
    assert versions(root, "shopkit") == ["2.0.0", "1.5.0", "1.0.0", "3.0.0"]
    assert paths(root, "shopkit") == ["a.rb"]


def test_crates_are_found_in_the_registry_cache(root, home):
    crates = ("rand-0.7.3", "rand-0.9.0", "rand-0.10.0", "rand_core-0.6.0", "serde_json-1.0.1")
    write(home, {f".cargo/registry/src/index/{crate}/src/lib.rs": "//! Docs" for crate in crates})
    write(root, PROJECTS["cargo"][0])
    assert versions(root, "rand") == versions(root, "old") == ["0.7.3", "0.10.0", "0.9.0"]
    assert paths(root, "serde-json") == ["src/lib.rs"]


def test_go_modules_are_found_in_the_cache_and_in_vendor(root, home):
    folders = (
        "github.com/!burnt!sushi/toml@v1.3.2",
        "github.com/!burnt!sushi/toml@v1.4.0",
        "example.com/chi/v5@v5.0.0",
    )
    files = ("a.go", "a_test.go", "example_test.go", "testdata/b.go")
    write(home, {f"go/pkg/mod/{folder}/{file}": f"// {file}" for folder in folders for file in files})
    write(root, PROJECTS["go"][0] | {"vendor/example.com/forked/f.go": "package forked"})
    write(root, {"vendor/modules.txt": "# example.com/forked v1.0.0 => example.com/fork v1.0.1\n## explicit\n"})
    assert versions(root, "github.com/BurntSushi/toml") == versions(root, "toml") == ["v1.3.2", "v1.4.0"]
    assert versions(root, "chi") == versions(root, "example.com/chi/v5/middleware") == ["v5.0.0"]
    assert paths(root, "chi") == ["a.go", "example_test.go"]
    assert paths(root, "example.com/forked") == paths(root, "example.com/fork") == ["f.go"]
