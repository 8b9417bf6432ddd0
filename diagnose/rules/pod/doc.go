// Package pod holds the rules about one pod, a file for each.
package pod
