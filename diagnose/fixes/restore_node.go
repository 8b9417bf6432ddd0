package fixes

// RestoreNode gives a Node the labels, annotations and taints of one that we deleted.
// Package remedy offers it, since only the journal knows of those.
const RestoreNode = "restore-node"

func init() {
	register(Remedy{
		ID: RestoreNode, Rank: 60, Rights: []Right{patchNodes}, Plan: operation(RestoreMetadata),
	})
}
