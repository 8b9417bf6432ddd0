// Package daemonset holds the rules about one DaemonSet, a file for each.
package daemonset
