"""A MkDocs hook: `<!-- api: MODULE -->` becomes an entry for each public name of the module."""

import inspect
import re
from dataclasses import fields, is_dataclass
from html import escape
from importlib import import_module

import foreload


def entry(path, value):
    """A settings class also gets a table, since its options are described in its fields."""
    declared = fields(value) if is_dataclass(value) else ()
    rows = [
        f"| `{field.name}` | `{field.default!r}` | {escape(field.metadata['help'])} |"
        for field in declared
        if "help" in field.metadata
    ]
    if not rows:
        return f"::: {path}"
    options = "    options: { merge_init_into_class: false, members: false }"
    heading = ["| Option | Default | Meaning |", "|---|---|---|"]
    return "\n".join([f"::: {path}", options, "", *heading, *rows])


def entries(module_name):
    module = import_module(module_name)
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module_name and not name.startswith("_")
    ]
    groups = {"Functions": [], "Classes": [], "Errors": []}
    for name in names:
        value = getattr(module, name)
        on_first_page = module is not foreload and getattr(foreload, name, None) is value
        if inspect.ismodule(value) or on_first_page:
            continue
        group = "Functions"
        if inspect.isclass(value):
            group = "Errors" if issubclass(value, Exception) else "Classes"
        groups[group].append(entry(f"{module_name}.{name}", value))
    return "\n\n".join(
        "\n\n".join([f"## {title} of `{module_name}`", *listed])
        for title, listed in groups.items()
        if listed
    )


def on_page_markdown(markdown, **_):
    return re.sub(r"<!-- api: (\S+) -->", lambda marker: entries(marker[1]), markdown)
