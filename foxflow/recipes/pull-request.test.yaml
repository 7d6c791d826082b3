# Run it with `foxflow test pull-request.test.yaml`. It starts no agent, and mocks every node that reaches GitHub.

inputs: {issue: "7", test: make test}

mocks:
  issue: {number: 7, title: The export drops a row, body: The last one., url: "https://github.invalid/o/r/issues/7"}
  code: {subject: Keep the last row, summary: The loop ended early.}
  mend: {subject: Mend the lint, summary: An import was unused.}
  open: {number: 8, url: "https://github.invalid/o/r/pull/8"}
  push: null
  push_again: null
  pull: null
  logs: An import is unused.
  inline: []
  pr: {state: MERGED, headRefOid: b, statusCheckRollup: [], reviews: [], comments: []}

cases:
  a failed check goes back to the agent:
    mocks:
      work/follow.1/watch.1/pr:
        state: OPEN
        headRefOid: a
        statusCheckRollup: [{name: lint, status: COMPLETED, conclusion: FAILURE, detailsUrl: /actions/runs/1/job/2}]
        reviews: []
        comments: []
    expect:
      output: {url: "https://github.invalid/o/r/pull/8", state: MERGED}
      nodes: {work/follow.1/push_again: completed, work/follow.2/mend: skipped}

  nothing is pushed if the tests never pass:
    mocks:
      code: {$error: {code: ELIMIT, message: the tests still fail}}
    expect:
      error: ELIMIT
      nodes: {work/push: skipped, work/open: skipped}
