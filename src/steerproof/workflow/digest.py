"""A digest of the code behind a result, since Snakemake does not watch imported modules."""

import ast
import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != PACKAGE.name:
        return None
    path = PACKAGE.joinpath(*parts)
    return next((f for f in (path.with_suffix(".py"), path / "__init__.py") if f.is_file()), None)


@cache
def scan(file: Path) -> tuple[str, frozenset[Path]]:
    """The file's code without comments or layout, and the files of ours that it imports."""
    tree = ast.parse(file.read_bytes())
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return ast.dump(tree), frozenset(filter(None, map(source_file, modules)))


def dependencies(module: str) -> set[Path]:
    """The module's file, and all of ours that it imports, directly or not."""
    file = source_file(module)
    if file is None:
        raise ModuleNotFoundError(module)
    found, waiting = set(), {file}
    while waiting:
        found |= waiting
        waiting = {imported for file in waiting for imported in scan(file)[1]} - found
    return found


@cache
def code_digest(module: str) -> str:
    code = "\n".join(scan(file)[0] for file in sorted(dependencies(module)))
    return hashlib.sha256(code.encode()).hexdigest()[:16]
