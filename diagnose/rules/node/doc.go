// Package node holds the rules about one node, a file for each.
package node
