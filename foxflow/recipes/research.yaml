# Ask something too broad for one sitting:
#
#   foxflow run research.yaml -i question="What would it take to move this project to PostgreSQL?"
#
# The researchers read the files here. Whether `permissions: read` lets them use the web depends on the agent.
# Only the report is written.

description: Split a question into parts, research them at once, and merge the answers into a report

inputs:
  question: {type: string, minLength: 1, description: what to find out}
  parts: {type: integer, minimum: 1, default: 5, description: the most parts to research}
  report: {type: string, default: research.md, description: where to write the report}

defaults:  # For every node whose kind has these keys.
  permissions: read

nodes:
  split:
    kind: agent
    role: a research lead
    input: "{{ inputs.question }}"
    prompt: |
      Split the question below into at most {{ inputs.parts }} parts that together answer it and do not overlap, the
      most important first. Use fewer if fewer will do. Each goes to a researcher who cannot see the others' work, so
      it has to stand alone. Look around enough to split it well, but do not answer it, and edit nothing.
    schema:
      type: object
      additionalProperties: false
      required: [parts]
      properties:
        parts: {type: array, minItems: 1, items: {type: string, description: a question}}

  research:
    kind: agent
    needs: split
    # With `min_ok`, a part that fails leaves an `error` in its place, and the rest still make a report.
    for_each: {in: "data.parts[:inputs.parts]", min_ok: 1}
    role: a researcher
    prompt: |
      Research this: {{ item }}

      It is one part of a larger question, whose other parts are covered: {{ inputs.question }}

      Go to primary sources, and cite only those that you opened. Look for evidence against your answer as well as for
      it. Say what you could not find out rather than guess. Edit nothing.
    schema:
      type: object
      additionalProperties: false
      required: [answer, evidence, unknowns]
      properties:
        answer: {type: string}
        evidence:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [claim, source]
            properties:
              claim: {type: string}
              source: {type: string, description: "path:line, or a URL"}
        unknowns: {type: array, items: {type: string}}

  merge:
    kind: agent
    needs: research
    role: a research lead
    input:
      question: "{{ inputs.question }}"
      parts: "{{ nodes.split.data.parts[:inputs.parts] }}"
      answers: "{{ data }}"
    prompt: |
      Write one report from the answers below, which are in the order of their parts. Open with the answer to the
      whole question, then give the evidence, with its sources. Where answers conflict, check the sources and say which
      holds. End with what is still unknown, including any part that has an `error` for an answer. Edit no file.
    schema:
      type: object
      additionalProperties: false
      required: [answer, report]
      properties:
        answer: {type: string, description: the answer in a sentence or two}
        report: {type: string, minLength: 1, description: "the whole report, in Markdown"}

  save:
    kind: transform
    needs: merge
    input: "{{ data.report }}"
    transform: file_write
    path: "{{ inputs.report }}"

output:
  answer: "{{ nodes.merge.data.answer }}"
  report: "{{ nodes.save.data.path }}"
