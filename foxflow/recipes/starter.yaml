# A first flow. Change it, check it with `foxflow validate starter.yaml`, and run it:
#
#   foxflow run starter.yaml -i question="Where should a newcomer start reading?"

description: Ask an agent about this directory, and save its answer

inputs:  # Each is a JSON Schema. One without a default is required.
  question:
    type: string
    description: what to ask about the code
    default: What does this project do, and how is it laid out?

nodes:
  ask:
    kind: agent  # Which one is up to `--agent`, then foxflow.toml, then what is installed.
    permissions: read  # The default, `edit`, lets it change files. `allow` names the commands that it may run.
    prompt: |
      Answer this question about the project in the current directory: {{ inputs.question }}

      Read the files rather than guess from their names, and change nothing.
    schema:  # A result that does not fit is sent back to the agent to fix.
      type: object
      additionalProperties: false
      required: [answer, files]
      properties:
        answer: {type: string, description: "a few paragraphs, in Markdown"}
        files: {type: array, items: {type: string}, description: the paths that the answer rests on}

  save:
    kind: transform
    needs: ask  # It starts when `ask` has completed, with that result as its data.
    transform: file_write
    path: answer.md
    format: markdown
