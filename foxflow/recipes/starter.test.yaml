# Run it with `foxflow test starter.test.yaml`. It starts no agent, and works in a scratch copy.

inputs: {question: What is this?}

mocks:  # A result for each agent. It has to fit the node's schema.
  ask: {answer: A small project., files: [README.md]}

cases:
  the answer is saved:
    expect:
      nodes: {ask: completed, save: completed}

  nothing is saved if the agent fails:
    mocks:
      ask: {$error: out of credit}
    expect:
      error: EAGENT
      nodes: {save: skipped}
