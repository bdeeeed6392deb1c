"""Stands in for `nickel export` in tests. The evaluator is the real one, from its makers' Python library."""

import argparse
import json
import os
import re
import sys

import nickel

parser = argparse.ArgumentParser(prog="nickel", allow_abbrev=False)
parser.add_argument("--version", action="version", version="nickel (py-nickel stand-in)")
export = parser.add_subparsers(required=True).add_parser("export", allow_abbrev=False)
export.add_argument("file")
export.add_argument("--format", choices=["json"])
export.add_argument("--import-path", action="append", default=[])
options = parser.parse_args()

try:
    print(nickel.run(f"import {json.dumps(os.path.abspath(options.file), ensure_ascii=False)}", options.import_path))
except nickel.NickelException as error:
    # The library always colours its report, and the real command does so only on a terminal.
    sys.exit(re.sub(r"\x1b\[[0-9;]*m", "", str(error)))
