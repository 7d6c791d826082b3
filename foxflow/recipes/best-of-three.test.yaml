# Run it with `foxflow test best-of-three.test.yaml`. It starts no agent, and works in a scratch copy.

inputs: {task: Stream the rows, test: make test}

mocks:
  clean: only-in-this-test  # So that the test passes while you have uncommitted changes.
  try: {summary: It streams.}
  judge: {winner: 1, reason: It is the simplest., subject: Stream the rows}

cases:
  the judge's choice is merged:
    mocks:
      candidates:  # A mocked agent changes no files, so these stand for tries that did.
        - {number: 0, branch: first, commit: no-such-commit}
        - {number: 1, branch: second, commit: HEAD, summary: It streams.}
    expect:
      output: {winner: second, reason: It is the simplest., candidates: [first, second]}
      nodes: {merge: completed}

  tries that change nothing are not judged:
    expect:
      state: failed
      nodes: {try: completed, candidates: errored, judge: skipped, merge: skipped}
