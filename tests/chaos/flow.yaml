name: chaos
max_parallel: 3
nodes:
  first: {kind: exec, run: sh work.sh command}
  fan:
    kind: flow
    needs: [first]
    for_each: [a, b]
    nodes:
      draft: {kind: agent, cli_cmd: sh work.sh agent, prompt: Do the work.}
      check: {kind: exec, needs: [draft], run: sh work.sh fails-once, retry: {max_attempts: 2, delay: 100ms}}
    output: ["{{ item }}", "{{ nodes.draft.data }}", "{{ nodes.check.data }}"]
  loop:
    kind: agent
    needs: [first]
    cli_cmd: sh work.sh agent
    prompt: Do the work.
    repeat: {until: iteration == 2, max: 3, delay: 50ms}
  verified:
    kind: agent
    needs: [loop]
    cli_cmd: sh work.sh agent
    prompt: Do the work.
    verify: {run: sh work.sh fails-once, max: 1}
  approve: {kind: gate, needs: [fan]}
  outside: {kind: agent, needs: [approve], agent: external, repeat: {max: 2}}
  last: {kind: exec, needs: [outside, verified], run: sh work.sh command, for_each: [1, 2, 3]}
  timed: {kind: exec, needs: [last], run: sh work.sh held, timeout: 20s}
output:
  - "{{ nodes.timed.data }}"
  - "{{ nodes.first.data }}"
  - "{{ nodes.approve.data }}"
  - "{{ nodes.loop.data }}"
  - "{{ nodes.verified.data }}"
  - "{{ nodes.outside.data }}"
  - "{{ nodes.last.data }}"
