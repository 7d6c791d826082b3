#!/bin/sh
# A two-node flow: a script that stands in for an agent surveys this repository, and its findings become a report.
set -eu

flow="demo-$(date +%Y%m%d-%H%M%S)"

foxflow flow create --name "$flow" --description "Survey this repository"
foxflow flow add-node "$flow" --label survey --kind agent --config '{
  "cli_cmd": "python3 examples/survey_script.py",
  "prompt": "Find the most-changed and the largest files in this repository, and sum up what you see."
}'
foxflow flow add-node "$flow" --label report --kind transform --config '{
  "transform": "file_write", "path": "demo-report.md", "format": "markdown"
}'
foxflow flow add-edge "$flow" --from survey --to report

foxflow flow start "$flow"
foxflow flow logs "$flow" --follow
foxflow flow wait "$flow"

echo
cat demo-report.md
