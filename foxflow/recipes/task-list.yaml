# Write the tasks as a Markdown checklist, one `- [ ] task` a line, and run:
#
#   foxflow run task-list.yaml -i tasks=TODO.md -i test="make test"
#
# Each task is ticked once the tests pass, so a second run takes up what is left. A task that cannot be made to pass
# stops the run, because the next would start from a broken tree. Nothing is committed.

description: Work through a checklist one task at a time, fixing each until the tests pass

inputs:
  tasks: {type: string, default: TODO.md, description: the path of the checklist}
  test: {type: string, minLength: 1, description: the shell command that runs the tests}
  fixes: {type: integer, minimum: 1, default: 2, description: how many times failing tests go back for each task}

defaults:  # For every node whose kind has these keys.
  env: {TASKS: "{{ inputs.tasks }}"}

nodes:
  open:
    kind: exec
    run: |
      awk '{ sub(/\r$/, "") } sub(/^[ \t]*[-*] \[ \] +/, "")' <"$TASKS"
    parse: lines

  work:
    kind: flow
    needs: open
    for_each: {in: data, as: task, parallel: 1, fail_fast: true}  # One at a time: they share the working tree.
    nodes:
      code:
        kind: agent
        allow: "{{ inputs.test | programs }}"  # It may run the tests itself, also with other arguments.
        # When the agent is done the tests run, and a failure goes back into its conversation.
        verify: {run: [sh, -c, "{{ inputs.test }}"], max: "{{ inputs.fixes }}"}
        prompt: |
          Do the task below, and only that one. It comes from {{ inputs.tasks }}, which you may read for context but
          must not edit. Earlier tasks are done, and their changes are in the working tree.

          Your work will be checked with `{{ inputs.test }}`. Follow the conventions of the code, add tests for what
          you change, and never weaken or skip one to get a pass. Do not commit.
        schema:
          type: object
          additionalProperties: false
          required: [summary]
          properties:
            summary: {type: string, description: "what has been changed for this task, in a sentence or two"}

      tick:
        kind: exec
        needs: code
        env: {TASK: "{{ task }}"}
        run: |
          ticked=$(awk '{ task = $0; sub(/\r$/, "", task) }
            !done && sub(/^[ \t]*[-*] \[ \] +/, "", task) && task == ENVIRON["TASK"] { done = sub(/\[ \]/, "[x]") }
            { print }' <"$TASKS") && printf '%s\n' "$ticked" >"$TASKS"
    output:
      task: "{{ task }}"
      summary: "{{ nodes.code.data.summary }}"
