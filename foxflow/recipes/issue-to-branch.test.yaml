# Run it with `foxflow test issue-to-branch.test.yaml`. It starts no agent, and works in a scratch copy.

inputs: {issue: The export drops the last row, test: make test}

mocks:
  investigate: {analysis: The loop ends early., steps: [Mend the loop.]}
  plan: {analysis: There is no such option., steps: [Add it.]}
  implement: {summary: The last row is kept.}
  commit: null  # A mocked agent changes no files, so there is nothing to commit.

cases:
  a bug is investigated:
    mocks:
      classify: {kind: bug, slug: only-in-this-test, subject: Keep the last row}
    expect:
      nodes: {investigate: completed, plan: skipped, build/implement: completed}

  a feature is planned:
    mocks:
      classify: {kind: feature, slug: only-in-this-test, subject: Add an option}
    expect:
      nodes: {investigate: skipped, plan: completed, build/implement: completed}
