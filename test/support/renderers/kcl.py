"""Stands in for `kcl run` in tests. The compiler is the real one, from its makers' Python library."""

import argparse
import json
import os
import sys

from kcl_lib import api

parser = argparse.ArgumentParser(prog="kcl", allow_abbrev=False)
parser.add_argument("--version", action="version", version="kcl (kcl-lib stand-in)")
run = parser.add_subparsers(required=True).add_parser("run", allow_abbrev=False)
run.add_argument("entry")
run.add_argument("-D", dest="arguments", action="append", default=[])
run.add_argument("-Y", dest="settings", action="append", default=[])
run.add_argument("--format", choices=["yaml"])
run.add_argument("--output", required=True)
run.add_argument("--no_style", action="store_true")
options = parser.parse_args()

pairs = []
for path in options.settings:
    with open(path, encoding="utf-8") as settings:
        for option in json.load(settings).get("kcl_options", []):
            # As in the command, which is written in Go, text is passed on without its quotes.
            value = option["value"]
            pairs.append((option["key"], value if isinstance(value, str) else json.dumps(value)))
pairs += [argument.split("=", 1) for argument in options.arguments]
request = api.ExecProgramArgs(
    work_dir=os.getcwd(),
    k_filename_list=[os.path.abspath(options.entry)],
    args=[api.Argument(name=name, value=value) for name, value in pairs],
)
try:
    result = api.API().exec_program(request)
except Exception as error:
    sys.exit(str(error))

sys.stdout.write(result.log_message)
if result.err_message:
    sys.exit(result.err_message)
with open(options.output, "w", encoding="utf-8") as output:
    output.write(result.yaml_result + "\n")
