"""Put a small model's Python into a file. Asked for the file, it often writes just the function, and an example."""

import ast

from mobius.agents.chat.view import Refused

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


def splice(old: str, new: str) -> str:
    """Replace the top-level names that `new` defines, add the ones that it needs, and keep the rest of `old`."""
    old = old.removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        written = ast.parse(new)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise Refused("the model's code isn't valid Python") from error
    try:
        module = ast.parse(old)
    except (SyntaxError, ValueError, RecursionError):
        return new
    places = {name: node for node in module.body if (name := _name(node))}
    if not any(isinstance(node, _DEFINITIONS) for node in module.body):
        return new
    imported = {ast.dump(node) for node in module.body if isinstance(node, _IMPORTS)}
    used = _globals_used(written)
    lines, source = old.split("\n"), new.split("\n")
    replaced, added = {}, []
    for node in written.body:
        name = _name(node)
        if name in places:
            _require_methods(places[name], node)
            replaced[places[name]] = source[_span(node)]
        elif isinstance(node, _DEFINITIONS):
            added += ["", "", *source[_span(node)]]
        elif name in used or (isinstance(node, _IMPORTS) and ast.dump(node) not in imported):
            added += source[_span(node)]
    if not replaced and not added:
        raise Refused("the model's code defines nothing")
    first = next(node for node in module.body if node in replaced or isinstance(node, _DEFINITIONS))
    if added:
        replaced[first] = [*added, "", "", *replaced.get(first, lines[_span(first)])]
    for node in sorted(replaced, key=lambda node: -node.lineno):
        lines[_span(node)] = replaced[node]
    return "\n".join(lines).lstrip("\n")


def _require_methods(old: ast.stmt, new: ast.stmt) -> None:
    if isinstance(old, ast.ClassDef):
        kept = {_name(node) for node in getattr(new, "body", ())}
        if lost := [node.name for node in old.body if isinstance(node, _DEFINITIONS) and node.name not in kept]:
            raise Refused(f"the model's code leaves out {old.name}.{lost[0]}")


def _name(node: ast.stmt) -> str:
    if isinstance(node, _DEFINITIONS):
        return node.name
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return target.id if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(target, ast.Name) else ""


def _globals_used(module: ast.Module) -> set[str]:
    used: set[str] = set()
    for definition in (node for node in module.body if isinstance(node, _DEFINITIONS)):
        nodes = list(ast.walk(definition))
        own = {node.arg for node in nodes if isinstance(node, ast.arg)}
        own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        used |= {node.id for node in nodes if isinstance(node, ast.Name)} - own
    return used


def _span(node: ast.stmt) -> slice:
    decorators = node.decorator_list if isinstance(node, _DEFINITIONS) else []
    return slice((decorators[0] if decorators else node).lineno - 1, node.end_lineno)
