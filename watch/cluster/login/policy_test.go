//go:build unix

package login

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
)

func TestAPluginRunsOnlyIfKubectlWouldRunIt(t *testing.T) {
	dir := t.TempDir()
	plugin := filepath.Join(dir, "login")
	ran := filepath.Join(dir, "ran")
	kuberc := filepath.Join(dir, "kuberc")
	script := fmt.Sprintf("#!/bin/sh\n: > %s\necho '{\"status\":{\"token\":\"t\"}}'\n", ran)
	if err := os.WriteFile(plugin, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("KUBERC", kuberc)
	allow := func(command string) string {
		return "credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist:\n- command: " + command
	}
	for policy, refusal := range map[string]string{
		"": "", "credentialPluginPolicy: AllowAll": "", allow("login"): "", allow(plugin): "",
		"credentialPluginPolicy: DenyAll": "forbids", allow("/elsewhere/login"): "forbids",
		"credentialPluginPolicy: Allowlist": "repaired", "credentialPluginPolicy: Denyall": "repaired",
	} {
		_ = os.Remove(ran)
		text := "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n" + policy + "\n"
		if err := os.WriteFile(kuberc, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		config := &rest.Config{ExecProvider: &api.ExecConfig{Command: "login"}}
		err := new(Plugin).Apply(t.Context(), config, Options{}, func(string) {})
		_, statErr := os.Stat(ran)
		didRun := statErr == nil
		allowed := refusal == ""
		if didRun != allowed || (err == nil) != allowed || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%q: it ran: %t; %v", policy, didRun, err)
		}
	}
}
