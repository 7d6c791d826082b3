# Run it with `foxflow test writer-critics.test.yaml`. It starts no agent, and works in a scratch copy.

inputs: {brief: A guide to the tests}

mocks:
  write: {$rounds: [{text: First draft.}, {text: Second draft.}]}
  critique: {$rounds: [{notes: [Too vague.]}, {notes: []}]}

expect:
  nodes: {revise.2/write: completed, save: completed}
