"""The engine's messages name the command's options. Here they become this package's arguments."""

import re

_SPELLINGS = {
    "force": "force=True",
    "saturate": 'overflow="saturate"',
    "exact-nan": "exact_nan=True",
    "from": "source=",
    "from-layout": "source_layout=",
    "json": "the report",
}
_OPTION = re.compile(
    r"""(?<![^ (])--(?:
        (store|to|count|round|overflow|subnormals|tininess|like)
        (?:\ (?!applies)([a-z](?:[\w.-]*\w)?|\d+))?
        | (force|saturate|exact-nan|from-layout|from|json|layout|include|exclude)
    )(?![\w/-])""",
    re.VERBOSE,
)


def respell(message: str) -> str:
    """`--round up` becomes `round="up"`, and so on."""

    def spell(option: re.Match[str]) -> str:
        name, value = option[1] or option[3], option[2]
        if value is None:
            return _SPELLINGS.get(name, f"{name}=")
        return f"{name}={value}" if value.isdigit() else f'{name}="{value}"'

    return _OPTION.sub(spell, message)
