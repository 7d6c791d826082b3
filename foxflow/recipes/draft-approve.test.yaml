# Run it with `foxflow test draft-approve.test.yaml`. It starts no agent, and works in a scratch copy.

inputs: {brief: Release notes}

mocks:
  write: {$rounds: [{text: First draft.}, {text: Second draft.}]}

cases:
  a comment brings a second draft, which is published:
    inputs: {publish: grep -q Second}
    mocks:
      approve: {$rounds: [{$reject: Lead with the breaking change.}, {$approve: null}]}
    expect:
      output: {published: true, comment: null}
      nodes: {review.1/approve: errored, review.2/approve: completed, publish: completed}

  a rejection without a comment publishes nothing:
    mocks:
      approve: {$reject: null}
    expect:
      output: {published: false, comment: null}
      nodes: {publish: skipped}
