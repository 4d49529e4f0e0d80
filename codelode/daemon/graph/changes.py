"""Which symbols differ from the last commit.

`git diff` would run the filters that a repository configures, so the two versions are compared here.
"""

import difflib
import hashlib
import os
from collections.abc import Iterator

from codelode.contract.decoding import decode
from codelode.contract.errors import CodelodeError
from codelode.contract.git import run_git
from codelode.contract.tools import bad_argument
from codelode.daemon.parsing.links.dialects import DIALECTS
from codelode.daemon.parsing.masking import mask_secrets
from codelode.daemon.store.reader import FileRow, Reader
from codelode.daemon.workspace.files import SkippedError, Source

Change = tuple[FileRow | None, str, str, str]  # The indexed file if there is one, its path, the old text, the new.


def uncommitted(reader: Reader, source: Source) -> Iterator[Change]:
    try:
        listing = run_git(source.root, "ls-tree", "-r", "-z", "HEAD")
    except CodelodeError:
        raise bad_argument("the project has no git commit to compare with", "Give `symbol`.") from None
    entries = (entry.partition("\t") for entry in listing.split("\0") if entry.startswith("100"))
    committed = {path: details.split()[2] for details, _, path in entries}
    own = set(run_git(source.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"))
    files = {file.path: file for file in reader.all_files() if file.language in DIALECTS and file.path in own}
    unchanged = _as_git_saw_them(source.root, committed, files)
    for path in sorted({*files, *committed} - unchanged):
        if path not in files and os.path.lexists(os.path.join(source.root, path)):
            continue
        try:
            content = source.read(path)
            data, new = content.data, source.text(path, content).text
        except (FileNotFoundError, SkippedError):
            data, new = b"", ""
        if committed.get(path) != hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest():
            blob = run_git(source.root, "cat-file", "blob", committed[path]) if path in committed else ""
            if (old := mask_secrets(decode(os.fsencode(blob)))) != new:
                yield files.get(path), path, old, new


def changed_lines(old: str, new: str) -> set[int]:
    """The lines of the new text that were added, or that a removal belonged with. 0 stands for the file's top level."""
    before, after, lines = old.split("\n"), new.split("\n"), set[int]()
    for tag, old_start, old_end, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        gone = [line for line in before[old_start:old_end] if line.strip()]
        if tag == "delete" and gone:
            is_decorator = all(line.lstrip().startswith(("@", "#[", "[")) for line in gone)
            lines.add(start + 1 if is_decorator else start if gone[0][0].isspace() else 0)
        elif tag != "equal":
            lines.update(number for number in range(start + 1, end + 1) if after[number - 1].strip())
    return lines


def _as_git_saw_them(root: str, committed: dict[str, str], files: dict[str, FileRow]) -> set[str]:
    """Files that have not been touched since git staged their committed content. They need not be read."""
    same = set()
    for entry in run_git(root, "ls-files", "--stage", "--debug").split("\n100")[1:]:
        head, _, details = entry.partition("\n")
        staged, _, path = head.partition("\t")
        if path in files and files[path].stamp.count(" ") == 3 and committed.get(path) == staged.split()[1]:
            size, _, ctime, _ = files[path].stamp.split()
            if "ctime: {}:{}\n".format(*divmod(int(ctime), 10**9)) in details and f"size: {size}\t" in details:
                same.add(path)
    return same
