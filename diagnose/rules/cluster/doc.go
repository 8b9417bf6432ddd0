// Package cluster holds the rules about many nodes at once, or about the API server, a file for each.
package cluster
