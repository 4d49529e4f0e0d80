import runpy
from dataclasses import fields

from conftest import REPOSITORY

from codelode.contract.settings import Settings


def test_the_tool_reference_is_current():
    reference = runpy.run_path(REPOSITORY / "docs/make_reference.py")["reference"]
    assert (REPOSITORY / "docs/tools.md").read_text() == reference(), "run docs/make_reference.py"


def test_every_setting_is_documented():
    page = "".join(file.read_text() for file in (REPOSITORY / "docs").glob("*.md") if file.name != "tools.md")
    assert [field.name for field in fields(Settings) if f"| `{field.name}` |" not in page] == []
