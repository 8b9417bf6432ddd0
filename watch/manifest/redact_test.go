package manifest

import (
	"encoding/json"
	"strings"
	"testing"
)

func redacted(t *testing.T, object string) string {
	t.Helper()
	var decoded any
	if err := json.Unmarshal([]byte(object), &decoded); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(Redact("", decoded))
	return string(text)
}

func TestSecretsAreMasked(t *testing.T) {
	for _, object := range []string{
		`{"args":["--password","hunter2"]}`,
		`{"args":["--token","hunter2 and more"]}`,
		`{"args":["-phunter2"],"command":["mysqladmin","ping"]}`,
		`{"command":["sh","-c","export API_KEY=hunter2; run"]}`,
		`{"env":[{"name":"ANYTHING","value":"hunter2"}]}`,
		`{"env":[{"name":"DB_PW","value":"hunter"}]}`,
		`{"env":[{"name":"ADMIN_LOGIN","value":"admin:hunter-horse-battery"}]}`,
		`{"args":["--db-password=two hunters"]}`,
		`{"args":["-u","admin:hunter2"]}`,
		`{"httpHeaders":[{"name":"X-Probe","value":"hunter2"}]}`,
		`{"annotations":{"example.org/join-token":"hunter2"}}`,
		`{"annotations":{"last":"{\"env\":[{\"value\":\"hunter2\",\"name\":\"A\"}]}"}}`,
	} {
		if got := redacted(t, object); strings.Contains(got, "hunter") || !strings.Contains(got, "[masked]") {
			t.Errorf("%s gives %s", object, got)
		}
	}
}

func TestSettingsStay(t *testing.T) {
	for _, object := range []string{
		`{"args":["--token-file","/run/token","--v","2"]}`,
		`{"env":[{"name":"A","value":"debug"},{"name":"B","value":"512Mi"},{"name":"C","value":"$(NODE_NAME)"}]}`,
		`{"env":[{"name":"URL","value":"http://elastic.logging.svc:9200"},{"name":"NET","value":"10.244.0.0/16"}]}`,
		`{"labels":{"shard-key":"a"},"secret":{"secretName":"login"},"topologyKey":"zone"}`,
	} {
		if got := redacted(t, object); got != object {
			t.Errorf("%s gives %s", object, got)
		}
	}
}
