"""A stand-in for `gh`. Its pull request fails a check, then gets a comment, and is merged at its third commit."""

import json
import subprocess
import sys
from pathlib import Path

URL = "https://github.invalid/o/r"
opened = Path.home() / "pull-request"


def pushed():
    branch = json.loads(opened.read_text())["--head"]
    return subprocess.check_output(["git", "-C", Path.home() / "origin", "rev-list", branch], text=True).split()[:-1]


match sys.argv[1:]:
    case ["issue", "view", "7", "--json", _]:
        print(json.dumps({"number": 7, "title": "It drops a row", "body": "", "url": f"{URL}/issues/7"}))
    case ["pr", "create", *options] if not opened.exists():
        opened.write_text(json.dumps(dict(zip(options[::2], options[1::2], strict=True))))
    case ["pr", "view", _, "--json", fields] if opened.exists():
        commits = pushed()
        conclusion = "FAILURE" if len(commits) == 1 else "SUCCESS"
        job = f"{URL}/actions/runs/1/job/2"
        known = {
            "number": 8,
            "url": f"{URL}/pull/8",
            "state": "OPEN" if len(commits) < 3 else "MERGED",
            "headRefOid": commits[0],
            "statusCheckRollup": [{"name": "lint", "status": "COMPLETED", "conclusion": conclusion, "detailsUrl": job}],
            "reviews": [{"id": "R1", "authorAssociation": "MEMBER", "body": "Some unused code."}],
            "comments": [{"id": "C1", "authorAssociation": "NONE", "body": "A stranger writes."}],
        }
        print(json.dumps({field: known[field] for field in fields.split(",")}))
    case ["api", "--paginate", "repos/{owner}/{repo}/pulls/8/comments"]:
        comment = {"id": 1, "author_association": "OWNER", "body": "Rename this.", "path": "state", "line": 1}
        print(json.dumps([comment] if len(pushed()) > 1 else []))
    case ["run", "view", "--job", "2", "--log-failed"]:
        print("F401 in state")
    case unknown:
        sys.exit(f"gh cannot do {unknown} now")
