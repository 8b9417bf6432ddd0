// Kubevitals is a terminal dashboard that says what is wrong with a Kubernetes
// cluster's nodes and DaemonSets, why, and fixes it on one key.
package main

import (
	"context"
	"os"

	"kubevitals/ui/cli"
)

func main() { os.Exit(cli.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr)) }
