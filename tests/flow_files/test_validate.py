import json
import re

FAULTY = """\
name: [a]                                        #! should be text
max_paralel: 2                                   #! 'max_parallel'
inputs:
  n: {type: integer, default: many}              #! default
defaults:
  timeot: 1s                                     #! 'timeout'
nodes:
  a:
    kind: exec
    run: echo
    tiemout: 1s                                  #! 'timeout'
    schema: {properties: {score: {}}, additionalProperties: false}
  b:
    kind: transform
    transform: template
    needs: a
    template: "{{ nodes.a.data.scor }}"          #! 'score'
  c:
    kind: gate
    prompt: "{{ nodes.b.data }}"                 #! not an ancestor
    when: item                                   #! for_each
  d: {kind: gate, needs: e}
  e: {kind: gate, needs: d}                      #! cycle
  f: {kind: transform, transform: jq_filter, filter: ".["}  #! filter
  g: {kind: gate, prompt: "{{ data "}            #! prompt
  h: {kind: flow, path: absent.yaml}             #! no file 'absent.yaml'
  i: {kind: skill, skill: fs/lss}                #! fs/ls
  j: {kind: exce}                                #! 'exec'
  k: {kind: exec, run: "echo {{ inputs.n }}"}    #! env
  code-review:
    kind: gate
    needs:
      - [a]                                      #! should be a label
      - nobody                                   #! no node 'nobody'
  l: {kind: gate, needs: code-review, prompt: "{{ nodes.code-review.data }}"}  #! nodes['code-review']
  m:
    kind: flow
    ouptut: 1                                    #! 'output'
    nodes:
      n: {kind: gate, prompt: "{{ inputs.m }}"}  #! no input 'm'
  o: {kind: agent, agent: external, prompt_file: absent.md}  #! absent.md
  p: {kind: flow, path: parts/inner.yaml}
  q: just text                                   #! kind: is required
  r: {kind: gate, needs: r}                      #! cycle
  s: {kind: flow, path: ""}                      #! no file ''
"""

INNER = """\
nodes:
  back: {kind: flow, path: ../f.yaml}            #! includes itself
  out: {kind: gate, prompt: "{{ nodes.a }}"}     #! no node 'a'
"""


def problems(fox, *names):
    done = fox.cli("validate", *names)
    assert done.returncode == 1
    return json.loads(done.stdout)["error"]["details"]["problems"]


def test_every_problem_is_reported_at_once_with_its_file_and_line(fox):
    expected = {}
    for name, text in {"f.yaml": FAULTY, "parts/inner.yaml": INNER}.items():
        fox.write(name, re.sub(r" *#!.*", "", text))
        marked = enumerate((line.partition("#! ")[2] for line in text.splitlines()), 1)
        expected |= {(name, number): words for number, words in marked if words}
    found = problems(fox, "f.yaml")
    assert [(each["file"], each["line"]) for each in found] == list(expected), found
    for each in found:
        assert expected[each["file"], each["line"]] in each["message"]
    assert sorted(path.name for path in fox.root.iterdir()) == ["f.yaml", "parts"]
    assert not fox.processes()


def test_two_nodes_under_one_key_are_an_error_with_both_lines(fox):
    [problem] = problems(fox, fox.flow_file("nodes:\n  a: {kind: gate}\n  b: {kind: gate}\n  a: {kind: gate}\n"))
    assert problem["line"] == 4
    assert "line 2" in problem["message"]


def test_a_file_that_cannot_be_read_does_not_hide_the_others(fox):
    texts = {
        "empty": "",
        "list": "- a",
        "tabs": "nodes:\n\ta: 1",
        "bare": "name: x",
        "good": "nodes: {a: {kind: gate}}",
    }
    for name, text in texts.items():
        fox.write(name, text)
    found = [(each["file"], each["line"]) for each in problems(fox, "absent", *texts)]
    assert found == [("absent", 1), ("empty", 1), ("list", 1), ("tabs", 2), ("bare", 1)]
    assert fox.ok("validate", "good")["valid"]
