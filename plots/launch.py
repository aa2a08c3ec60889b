"""What `warpmark` starts, with one of these lists of arguments.

REPORT FOLDER
--picture DESCRIPTION NUMBERS FILE_TYPE DESTINATION
--probe
"""

import importlib.util
import json
import sys
from pathlib import Path


def main(arguments: list[str]) -> int:
    if arguments == ["--probe"]:
        usable = sys.version_info >= (3, 10) and all(map(importlib.util.find_spec, ("matplotlib", "jinja2")))
        return 0 if usable else 1

    sys.path[0] = str(Path(__file__).parent.parent)
    if arguments[0] == "--picture":
        from plots.picture import write_picture

        write_picture(Path(arguments[1]), Path(arguments[2]), arguments[3], Path(arguments[4]))
        return 0

    from plots.report import write_report

    document, folder = map(Path, arguments)
    try:
        write_report(json.loads(document.read_bytes()), folder)
    except OSError as error:
        print(f"warpmark: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
