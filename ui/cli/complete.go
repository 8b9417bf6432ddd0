package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo"
	"kubevitals/watch/words"
)

func (a *app) addCompletions(root *cobra.Command) {
	// Registering fails only for a flag that does not exist.
	_ = root.RegisterFlagCompletionFunc("context",
		func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			if a.Demo {
				return demo.Contexts(), cobra.ShellCompDirectiveNoFileComp
			}
			kubeconfig, err := login.ReadKubeconfig(a.Flags)
			if err != nil {
				return nil, cobra.ShellCompDirectiveError
			}
			return kubeconfig.Contexts, cobra.ShellCompDirectiveNoFileComp
		})
	_ = root.RegisterFlagCompletionFunc("namespace",
		a.completer(watch.Namespaces, func(ref watch.Ref) string { return ref.Name }))
	if logs, _, err := root.Find([]string{"logs"}); err == nil {
		_ = logs.RegisterFlagCompletionFunc("node", a.completer(watch.Nodes, watch.Ref.String))
	}
}

// completer offers the names of one kind. It never prompts, and gives up quickly.
func (a *app) completer(stream watch.Stream, word func(watch.Ref) string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		kubeconfig, err := login.ReadKubeconfig(a.Flags)
		if err != nil || a.Demo || a.From != "" {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if target, err := kubeconfig.Target(kubeconfig.Current); err == nil {
			for _, ref := range cluster.Open(target, cluster.Options{ReadOnly: true}).Names(ctx, stream) {
				if ns := *a.Flags.Namespace; ns == "" || ref.Namespace == "" || ref.Namespace == ns {
					names = append(names, words.Clean(word(ref)))
				}
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeObjects(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch kind, _, slash := strings.Cut(typed, "/"); {
	case !slash:
		return []string{"node/", "daemonset/"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	case strings.HasPrefix(kind, "no"):
		return a.completer(watch.Nodes, func(ref watch.Ref) string { return kind + "/" + ref.Name })(cmd, args, typed)
	default:
		return a.completer(watch.DaemonSets, func(ref watch.Ref) string { return kind + "/" + ref.Name })(cmd, args, typed)
	}
}

func (a *app) completeWhy(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.completer(watch.DaemonSets, watch.Ref.String)(cmd, args, typed)
	}
	return a.completer(watch.Nodes, watch.Ref.String)(cmd, args, typed)
}
