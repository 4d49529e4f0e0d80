"""Edits the entry `mcpServers.codelode` in a project's `.mcp.json`, and nothing else in it."""

import json
import os
import re
from pathlib import Path
from typing import Any

from codelode.contract.errors import Code, CodelodeError
from codelode.contract.files import read_json_object, replace_file

NAME = "codelode"


class McpJson:
    def __init__(self, project: str) -> None:
        self.path = Path(project, ".mcp.json")
        if self.path.is_symlink() and not self.path.exists():
            raise CodelodeError(Code.BAD_FILE, f"{self.path} is a link to nothing", "Remove or mend the link.")
        if not self.path.resolve().is_relative_to(project):  # A cloned repository may aim it at any file of the user's.
            raise CodelodeError(Code.BAD_FILE, f"{self.path} links outside the project", "Replace it with a file.")
        if self.path.exists() and not self.path.is_file():
            raise CodelodeError(Code.BAD_FILE, f"{self.path} is not a regular file", "Replace it with one.")
        self._content = read_json_object(str(self.path))
        self._servers = self._object_at(self._content, "mcpServers")
        self.entry = self._object_at(self._servers, NAME)

    def add(self, command: str, arguments: list[str], home: str | None) -> bool:
        """Keeps whatever else the user put in the entry. False if nothing had to change."""
        environment = {
            key: value for key, value in self._object_at(self.entry, "env").items() if key != "CODELODE_HOME"
        }
        environment |= {"CODELODE_HOME": home} if home else {}
        own = self.entry.get("args")
        arguments = own if isinstance(own, list) and own[:1] == ["mcp"] and not arguments[1:] else arguments
        entry = {**self.entry, "command": command, "args": arguments, "env": environment}
        if not environment and self.entry.get("env") != {}:
            del entry["env"]
        if entry == self.entry:
            return False
        self._write({**self._content, "mcpServers": {**self._servers, NAME: entry}})
        return True

    def remove(self) -> bool:
        if NAME not in self._servers:
            return False
        content = {**self._content, "mcpServers": {key: value for key, value in self._servers.items() if key != NAME}}
        if content == {"mcpServers": {}} and not self.path.is_symlink():
            self.path.unlink()
        else:
            self._write(content)
        return True

    def _object_at(self, parent: dict[str, Any], key: str) -> dict[str, Any]:
        value = parent.get(key)
        if value is not None and not isinstance(value, dict):
            cause = f"{self.path} was left as it is, because its {key!r} is not an object"
            raise CodelodeError(Code.BAD_FILE, cause, "Correct the file and try again.")
        return value or {}

    def _write(self, content: dict[str, Any]) -> None:
        """In UTF-8, with the indentation and line ends that the file had."""
        before = self.path.read_bytes() if self.path.exists() else b""
        indent = re.search(rb'\n([ \t]+)"', before)
        text = json.dumps(content, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
        data = text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode(errors="backslashreplace")
        os.umask(umask := os.umask(0))
        replace_file(str(self.path), data, 0o666 & ~umask)
