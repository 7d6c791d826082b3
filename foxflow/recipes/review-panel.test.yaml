# Run it with `foxflow test review-panel.test.yaml`. It starts no agent, and works in a scratch copy.

cases:
  a change is reviewed:
    mocks:
      diff: "-old\n+new\n"  # So that the test does not depend on your branch.
      review: {findings: []}  # One mock serves every reviewer.
      chair: {verdict: approve, summary: It is sound., findings: []}
    expect:
      nodes: {review.3: completed, chair: completed, report: completed}

  no change needs no agent:
    mocks:
      diff: ""
    expect:
      output: {verdict: no changes, report: null}
      nodes: {review: skipped}
