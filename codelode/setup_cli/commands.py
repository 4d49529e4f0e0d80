"""Runs the command that the arguments name, and returns its exit status."""

import argparse
import os
import sys
from typing import Any

from codelode.contract import paths
from codelode.contract.connection import stop_daemon
from codelode.contract.display import as_json
from codelode.contract.project import resolve_project
from codelode.contract.tools import TOOLS, bad_argument
from codelode.setup_cli.arguments import build_parser
from codelode.setup_cli.client import Client

_MAY_BE_PATHS = ("path", "target", "file_pattern", "symbol", "to")


def run(argv: list[str]) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if (arguments.remove or arguments.no_service) and not arguments.setup:
        raise bad_argument("--remove and --no-service belong to --setup", "Add --setup.")
    if arguments.setup and arguments.command:
        raise bad_argument("--setup takes no command", "Run them one after the other.")
    match arguments.command:
        case None if arguments.setup:
            from codelode.setup_cli.setup import set_up, undo_setup

            (undo_setup if arguments.remove else set_up)(resolve_project(arguments.project), not arguments.no_service)
        case None:
            parser.print_help()
        case "mcp":
            from codelode.mcp_shim.relay import serve_stdio

            serve_stdio(resolve_project(arguments.project))
        case "daemon":
            _daemon(arguments.action)
        case "models":
            words = (arguments.format or "text", arguments.action, *arguments.names)
            os.execv(sys.executable, paths.module_command("codelode.models.managing", *words))
        case "service":
            from codelode.setup_cli.service import install_service, uninstall_service

            print(install_service() if arguments.action == "install" else uninstall_service())
        case "doctor":
            from codelode.setup_cli.doctor import doctor

            return doctor(resolve_project(arguments.project), arguments.format == "json")
        case "bench":
            from codelode.setup_cli.bench import bench

            bench(resolve_project(arguments.project), arguments.queries, arguments.count, arguments.format == "json")
        case _:
            _call_tool(arguments)
    return 0


def _call_tool(arguments: argparse.Namespace) -> None:
    tool = TOOLS[arguments.command.replace("-", "_")]
    given = {
        p.name: " ".join(value) if p.required else value
        for p in tool.parameters
        if (value := getattr(arguments, p.name)) is not None
    }
    tool.checked(given)
    client = Client(project := resolve_project(arguments.project))
    if "library" not in given:
        given |= {name: _from_here(given[name], project) for name in _MAY_BE_PATHS if name in given}
    if given.get("source", "registry") != "registry" and "://" not in given["source"]:
        given["source"] = os.path.abspath(given["source"])
    if given.get("apply"):
        given["apply"] = os.path.abspath(given["apply"])
    if tool.name == "architecture" and arguments.wait:
        _when_ready(client)
    if given.get("action") in ("add", "add-all", "update"):
        from codelode.setup_cli.progress import while_fetching

        reply = while_fetching(Client(project), lambda: client.call(tool.name, **given))
    else:
        reply = client.call(tool.name, **given)
    if tool.name == "reindex" and arguments.wait:
        status = _when_ready(client)
        reply = as_json(status) if arguments.format == "json" else client.call("status")
    print(reply)


def _when_ready(client: Client) -> dict[str, Any]:
    from codelode.setup_cli.progress import wait_for

    return wait_for(client, "ready")


def _from_here(spelt: str, project: str) -> str:
    """In a subfolder, a path means what it does to the shell, if it says so or if such a file is there."""
    try:
        here = os.getcwd()
    except FileNotFoundError:
        return spelt
    is_explicit = spelt.partition("/")[0] in (".", "..")
    is_local = is_explicit or os.path.isfile(spelt.partition(":")[0]) or ("/" in spelt and os.path.isdir(spelt))
    return os.path.join(here, spelt) if is_local and here.startswith(f"{project}/") else spelt


def _daemon(action: str) -> None:
    if action == "run":
        command = paths.module_command("codelode.daemon")
        os.execv(command[0], command)
    elif action == "start":
        Client("/")
        print("the daemon is running")
    else:
        print("the daemon has stopped" if stop_daemon() else "no daemon is running")
