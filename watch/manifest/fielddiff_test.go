package manifest

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLines(t *testing.T) {
	for _, c := range [][3]string{
		{`{"c":[{"name":"a","image":"a:1"}]}`, `{"c":[{"name":"a","image":"a:2"}]}`,
			`- c[a].image: "a:1"|+ c[a].image: "a:2"`},
		{`{"args":["-v"]}`, `{"args":["-v","a<b"],"x":null}`, `- args: ["-v"]|+ args: ["-v","a<b"]`},
		{`{"env":[{"name":"A"}]}`, `{"env":[{"name":"A"},{"name":"DB_PASSWORD","value":"hunter2"}]}`,
			`+ env[DB_PASSWORD].value: "[masked]"`},
		{`{"args":["--password","old"]}`, `{"args":["--password","new"]}`,
			`- args: ["--password","[masked]"]|+ args: ["--password","[masked]"]`},
		{`{"env":[{"name":"A","value":"debug"}]}`, `{"env":[{"name":"A","value":"https://chat.example/x8Kq2"}]}`,
			`- env[A].value: "debug"|+ env[A].value: "[masked]"`},
		{`{"v":[{"name":"a"},{"name":"b"}]}`, `{"v":[{"name":"b"},{"name":"a"}]}`, "  only the order of a list differs"},
		{`{"v":[{"name":"a","x":1},{"name":"a"}]}`, `{"v":[{"name":"a"}]}`,
			`- v: [{"name":"a","x":1},{"name":"a"}]|+ v[a]: {}`},
	} {
		if got := strings.Join(Diff(json.RawMessage(c[0]), json.RawMessage(c[1])), "|"); got != c[2] {
			t.Errorf("%s to %s gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestThereAreLinesExactlyWhenTheValuesDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var value func(depth int) any
	value = func(depth int) any {
		switch random.IntN(1 + 2*min(depth, 1)) {
		case 1:
			return map[string]any{"name": string(rune('a' + random.IntN(2))), "x": value(depth - 1)}
		case 2:
			return []any{value(depth - 1), value(depth - 1)}
		}
		return []any{int64(1), 1.0, "1"}[random.IntN(3)]
	}
	for range 2000 {
		if a, b := value(2), value(2); Equal(a, b) != (len(Diff(a, b)) == 0) {
			t.Fatalf("%v and %v give %q", a, b, Diff(a, b))
		}
	}
}
