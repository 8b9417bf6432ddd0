package settings

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"kubevitals/watch/nodelog"
)

// A program is a program's path followed by its arguments, which are passed as they are.
type program []string

func (p *program) UnmarshalYAML(n *yaml.Node) error {
	err := n.Decode((*[]string)(p))
	if err != nil || len(*p) == 0 || (*p)[0] == "" {
		return fmt.Errorf("line %d: want a list of a program and its arguments, such as [/usr/local/bin/page, oncall]",
			n.Line)
	}
	return nil
}

// A command is a program whose arguments have placeholders, such as {node}.
type command nodelog.RemoteCommand

func (c *command) UnmarshalYAML(n *yaml.Node) error {
	var template nodelog.RemoteCommand
	if err := n.Decode(&template); err != nil {
		return fmt.Errorf(`line %d: want a list with each placeholder in quotes, such as [ssh, "core@{node}", "{command}"]`,
			n.Line)
	}
	if err := template.Check(); err != nil {
		return fmt.Errorf("line %d: this command: %w", n.Line, err)
	}
	*c = command(template)
	return nil
}

// A pattern is text in which * stands for anything, slashes too. An absent pattern matches everything.
type pattern struct {
	re   *regexp.Regexp
	text string
	line int
}

func (p *pattern) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode || n.Value == "" {
		return fmt.Errorf(`line %d: want a pattern such as "prod-*"`, n.Line)
	}
	*p = pattern{Glob(n.Value), n.Value, n.Line}
	return nil
}

func (p pattern) matches(s string) bool { return p.re == nil || p.re.MatchString(s) }

// Glob compiles a pattern in which * stands for any text, and ? for any character.
func Glob(text string) *regexp.Regexp {
	literal := regexp.QuoteMeta(strings.ToValidUTF8(text, "?"))
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	return regexp.MustCompile("^" + wildcards.Replace(literal) + "$")
}
