#!/bin/sh
# A two-node flow: a script that stands in for an agent surveys a repository, and its findings become a report.
# Run it in any git repository, with `foxflow` on the PATH.
set -eu

PATH="$PATH:$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)" # for survey_script.py
export FOXFLOW_WORKSPACE="$PWD"                             # and not a workspace further up

step() { printf '\n== %s\n' "$1"; }

# Each time gets a flow of its own, so earlier runs are kept.
number=1
while foxflow flow show "demo-$number" >/dev/null; do number=$((number + 1)); done
flow="demo-$number"

step "Build the flow"
foxflow flow create --name "$flow" --description "Survey this repository"
foxflow flow add-node "$flow" --label survey --kind agent --config '{
  "cli_cmd": "survey_script.py",
  "prompt": "Find the most-changed and the largest files in this repository, and sum up what you see."
}'
foxflow flow add-node "$flow" --label report --kind transform --config '{
  "transform": "file_write", "path": "demo-report.md", "format": "markdown"
}'
foxflow flow add-edge "$flow" --from survey --to report

step "Start it, and follow its log"
foxflow flow start "$flow"
foxflow flow logs "$flow" --follow
foxflow flow wait "$flow"

step "Read demo-report.md"
cat demo-report.md

step "Look around"
echo "$(command -v foxflow) flow status $flow"
echo "$(command -v foxflow) daemon stop    # or leave it: it exits when it has been idle for a while"
