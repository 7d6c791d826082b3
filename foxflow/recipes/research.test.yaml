# Run it with `foxflow test research.test.yaml`. It starts no agent, and works in a scratch copy.

inputs: {question: What would it take?, parts: 2}

mocks:
  split: {parts: [The schema?, The queries?, One too many?]}
  research:  # One result for each item. The second part fails, and there is still a report.
    $items:
      - {answer: Two tables change., evidence: [{claim: They use rowid., source: "db.py:1"}], unknowns: []}
      - $error: out of credit
  merge: {answer: About a week., report: "# About a week"}

expect:
  nodes: {research.0: completed, research.1: errored, save: completed}
