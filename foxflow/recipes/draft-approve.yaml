# Say what to draft:
#
#   foxflow run draft-approve.yaml -i brief="Release notes for the commits since the last tag"
#
# The run then waits for you, for days if need be. Answer where it asks, or from any terminal:
#
#   foxflow flow answer draft-approve --node approve --approve
#   foxflow flow answer draft-approve --node approve --reject --comment "Lead with the breaking change."
#
# A rejection with a comment brings a new draft. One without ends the run, with nothing published.

description: Draft a text, revise it on your comments, and publish it once you approve

inputs:
  brief: {type: string, minLength: 1, description: "what to write, and for whom"}
  draft: {type: string, default: draft.md, description: where to save each draft for you to read or edit}
  publish:
    type: string
    default: cat > published.md
    description: the shell command that publishes the text, which it gets on stdin
  rounds: {type: integer, minimum: 1, default: 5, description: the most drafts to write}

defaults:  # For every node whose kind has these keys.
  permissions: read

nodes:
  review:
    kind: flow
    repeat: {until: data.approved or not data.comment, max: "{{ inputs.rounds }}"}
    nodes:
      write:
        kind: agent
        role: a careful writer
        input: {brief: "{{ inputs.brief }}", last_round: "{{ previous }}"}
        prompt: |
          {% if previous -%}
          The text below was sent back with a comment. Do what the comment asks, and keep the rest as it is: the
          person may have edited it themselves.
          {%- else -%}
          Write the text that the brief below asks for, ready to publish, with no placeholders and no preamble.
          {%- endif %}
          Check facts against the files and the history here, and invent none. Give the whole text as your result.
          Edit no file and publish nothing: a person approves it first.
        schema:
          type: object
          additionalProperties: false
          required: [text]
          properties:
            text: {type: string, minLength: 1, description: "the whole text, in Markdown"}

      save:
        kind: transform
        needs: write
        input: "{{ data.text }}"
        transform: file_write
        path: "{{ inputs.draft }}"

      approve:
        kind: gate
        needs: save
        input: "{{ nodes.write.data.text }}"
        prompt: Publish draft {{ iteration }}? You may edit {{ inputs.draft }} first. Reject with a comment for another.
        allow_failure: true  # A rejection fails a gate. Here it only ends the round.

      # Read back, so that your own edits count.
      read:
        kind: exec
        needs: approve
        run: [cat, --, "{{ inputs.draft }}"]
        parse: text
    output:
      text: "{{ nodes.read.data }}"
      approved: "{{ nodes.approve.answer.approved }}"
      comment: "{{ nodes.approve.answer.comment }}"

  publish:
    kind: exec
    needs: [{from: review, condition: data.approved}]
    input: "{{ data.text }}"
    run: sh -c "$PUBLISH"
    env: {PUBLISH: "{{ inputs.publish }}"}
    once: true  # It has an outward effect, so it is never retried.

output:
  published: "{{ nodes.review.data.approved }}"
  comment: "{{ nodes.review.data.comment }}"
