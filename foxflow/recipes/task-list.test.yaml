# Run it with `foxflow test task-list.test.yaml`. It starts no agent, and works in a scratch copy.

inputs: {test: make test}

files:  # Written in the scratch copy only.
  TODO.md: |
    - [x] Done already
    - [ ] Add a flag
    - [ ] Document it

cases:
  each open task is done:
    mocks:
      code: {$items: [{summary: Added.}, {summary: Documented.}]}
    expect:
      output:
        - {task: Add a flag, summary: Added.}
        - {task: Document it, summary: Documented.}

  a task that fails is not ticked:
    mocks:
      code: {$error: {code: ELIMIT, message: the tests still fail}}
    expect:
      state: failed
      nodes: {work.0/tick: skipped}
