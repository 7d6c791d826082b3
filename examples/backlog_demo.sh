#!/bin/sh
# The `backlog` recipe on a scratch repository, with a script in the agents' place. Run it with `foxflow` on the PATH.
# It has a home and a state of its own, and none of your environment, and removes all that it made.
set -eu

examples=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
scratch=$(mktemp -d)
mkdir "$scratch/home" "$scratch/calculator"
cd "$scratch/calculator"

isolated() {
  env -i PATH="$PATH:$examples" TERM="${TERM:-dumb}" LANG=C.UTF-8 HOME="$scratch/home" GIT_CONFIG_NOSYSTEM=1 \
    FOXFLOW_STATE_HOME="$scratch/state" FOXFLOW_WORKSPACE="$scratch/calculator" "$@"
}
step() { printf '\n== %s\n' "$1"; }
clean_up() {
  isolated foxflow flow stop backlog >/dev/null 2>&1 || true # it has ended already, unless this was interrupted
  isolated foxflow daemon stop >/dev/null
  cd / && rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

step "A repository with a backlog"
printf '[user]\nname = Demo\nemail = demo@example.invalid\n' >"$scratch/home/.gitconfig"
cat >foxflow.toml <<'END'
agent = "script"

[agents.script]
command = "backlog_script.py {prompt_file}"
permissions = {read = [], edit = []}
END
printf '# A calculator\n\nIt can:\n' >README.md
printf '__pycache__/\n' >.gitignore
printf 'import doctest, glob, sys\nsys.exit(any(doctest.testfile(name).failed for name in glob.glob("*.txt")))\n' >check.py
printf -- '- Add numbers.\n- Divide numbers.\n- Take the mean of a list.\n' | tee BACKLOG.md
isolated git init --quiet --initial-branch main
isolated foxflow init backlog >/dev/null
isolated git add --all
isolated git commit --quiet --message "Begin"

step "Run it. Two tasks change the same line of README.md, and the third waits for both"
isolated foxflow run backlog.yaml -i test="python3 check.py" -i approve=false

step "git log integration"
isolated git --no-pager log --format='%h %s' integration

step "foxflow flow report backlog"
isolated foxflow flow report backlog
