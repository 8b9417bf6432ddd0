// Package node holds the rules about one node. Each is in the file of its name, and the other files
// hold what several of them share, or one long part of a rule.
package node
