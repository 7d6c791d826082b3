import pytest

from foxflow.model.errors import FoxflowError

DATA = {"a": {"b": "x"}, "n": 2, "no": False, "list": [{"v": 1}, {"v": 2}], "map": {"z": 1, "y": None}, "empty": []}
IDS = {"node": {"id": "N"}, "flow": {"id": "F"}, "run": {"id": "R"}}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{.NodeID}}/{{.FlowID}}/{{ .RunID }}\n", "N/F/R\n"),
        ("{{.}}", DATA),
        ("{{.a.b}} {{.a}} {{.no}} {{.map.y}}", 'x {"b": "x"} false null'),
        ("{{if .no}}1{{else if eq .n 1 2}}2{{else}}3{{end}}", "2"),
        ("{{range .list}}{{.v}}{{$.n}}{{$.NodeID}} {{end}}", "12N 22N "),
        ("{{range $k, $v := .map}}{{$k}}={{$v}} {{end}}", "y=null z=1 "),
        ("{{range $x := .list}}{{$x.v}}{{end}}{{range .n}}{{.}}{{end}}", "1201"),
        ("{{range .empty}}x{{else}}{{.n}}{{end}}", "2"),
        ("{{with .a}}{{.b}}{{end}}{{with .no}}x{{else with .n}}{{.}}{{end}}", "x2"),
        ("{{$x := 0}}{{range .list}}{{$x = .v}}{{end}}{{$x}}", "2"),
        ("{{$x := 0}}{{if true}}{{$x := 1}}{{end}}{{$x}}", "0"),
        ("a \n{{- .n -}} \n b {{- /* it's }} */ -}} c", "a2bc"),
        ("{{/* only a comment */}}x", "x"),
        ('{{.list | len | printf "%03d%%"}}', "002%"),
        ('{{printf "%-3s|%q|%.1f|%v|%t|%x\\n" .a.b "}}" .n .empty .no 255}}', 'x  |"}}"|2.0|[]|false|ff\n'),
        ('{{(index .list 1).v}} {{index . "a" "b"}} {{index . "absent"}}', "2 x null"),
        ("{{and .no .absent}} {{or .no .n}} {{not .empty}}", "false 2 true"),
        ("{{lt .n 2.5}} {{le .n 2}} {{gt .n -1}} {{ge .n 3}} {{ne .no 0}}", "true true true false true"),
    ],
)
def test_value(evaluator, source, expected):
    assert evaluator.render(source, DATA, **IDS) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{.lis}}", "prompt: data.lis is missing; did you mean 'list'?"),
        ("{{range $x := .list}}{{$x.w}}{{end}}", "$x.w is missing"),
        ("{{range .list}}{{.w}}{{end}}", ".w is missing"),
        ('{{template "x" .}}', "'template' is not supported"),
        ('{{define "x"}}{{end}}', "'define' is not supported"),
        ("{{range .list}}{{break}}{{end}}", "'break' is not supported"),
        ("{{.a | html}}", "'html' is not supported"),
        ("{{.n}} {{ data.n }}", "'data' is not supported"),
        ("{{if .n}}", "{{if}} is not closed"),
        ("{{end}}", "{{end}} has no if"),
        ("{{.n", "not closed"),
        ("{{$x}}", "$x is not declared"),
        ("{{len .a .a}}", "len takes exactly 1 argument, not 2"),
        ('{{lt .n "a"}}', "cannot compare a number with text"),
        ("{{index .list 2}}", "there is no 2"),
        ('{{printf "%d" .a}}', "%d cannot print"),
        ("{{range .a.b}}{{end}}", "cannot go over text"),
    ],
)
def test_error(evaluator, source, message):
    with pytest.raises(FoxflowError) as raised:
        evaluator.render(source, DATA)
    assert raised.value.code == "EPARSE"
    assert message in raised.value.message
