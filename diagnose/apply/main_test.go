package apply

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// The tests of the write path run on each real control plane in turn or, where the lab is not installed, on the
// in-memory API server. All the tests of one round share its cluster, and each has a pool of nodes of its own there.

var versions = flag.String("versions", strings.Join([]string{lab.Old, lab.Middle, lab.New}, ","),
	`the control planes to test on, or "`+inMemory+`"`)

const (
	inMemory      = "in-memory"
	inMemoryMinor = 34
	// testsAtOnce is more than go test's default, since the tests mostly wait. More would starve a server on two cores.
	testsAtOnce = "16"
)

// current is the round that is running.
var current *round

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", testsAtOnce); err != nil {
		panic(err)
	}
	flag.Parse()
	if _, err := os.Stat(filepath.Join(lab.Dir(), lab.New)); err != nil && os.Getenv("KUBEVITALS_LAB") != "required" {
		fmt.Println("The lab is not installed (run watch/lab/install.sh), so the fixes are tested in memory.")
		*versions = inMemory
	}
	var status int
	for version := range strings.SplitSeq(*versions, ",") {
		current = &round{version: version}
		status = max(status, m.Run())
		for _, cleanup := range slices.Backward(current.cleanups) {
			cleanup()
		}
		if current.failed {
			status = 1
		}
	}
	os.Exit(status)
}

// A round is one run of all the tests, on one cluster. The first test that needs the cluster starts it.
type round struct {
	version string

	start sync.Once
	// stage is nil if the cluster did not start.
	stage *fakenode.Stage
	// plane is nil for the in-memory server, which is reached through target.
	plane    *lab.Plane
	target   login.Target
	cleanups []func()
	// failed is set if the lab reports an error as it stops, when no test is left to fail.
	failed bool
}

// roundT is a test as the lab sees it, except that what it starts lasts until the end of the round.
type roundT struct {
	*testing.T
	round *round
}

func (t roundT) Cleanup(f func()) { t.round.cleanups = append(t.round.cleanups, f) }

func (t roundT) Errorf(format string, args ...any) {
	fmt.Printf("FAIL on %s: %s\n", t.round.version, fmt.Sprintf(format, args...))
	t.round.failed = true
}

func (t roundT) TempDir() string {
	dir, err := os.MkdirTemp("", "kubevitals-apply-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (r *round) startCluster(t roundT) {
	var stage *fakenode.Stage
	if r.version == inMemory {
		stage = r.startInMemory(t)
	} else {
		stage = r.startPlane(t)
	}
	stage.Pool("bystander", 12)
	// All silent nodes are of one age, so that no guard comes or goes in the middle of a test.
	for _, k := range stage.Pool("lost", 3) {
		k.Die()
	}
	r.stage = stage
}

func (r *round) startInMemory(t roundT) *fakenode.Stage {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	stage, target, err := demo.Empty(ctx, inMemory, inMemoryMinor)
	if err != nil {
		t.Fatal(err)
	}
	r.target = target
	return stage
}

func (r *round) startPlane(t roundT) *fakenode.Stage {
	var options lab.Options
	if r.version == lab.Old {
		// Heartbeats of the round's nodes fill its usual cache in seconds. The tests say when a server forgets.
		options.APIFlags = []string{"--watch-cache-sizes=nodes#20000"}
	}
	r.plane = lab.Start(t, r.version, options)
	grantManualRights(r.plane)
	return r.plane.Stage
}

// grantManualRights gives the user Alice only the rights that the manual lists.
func grantManualRights(plane *lab.Plane) {
	plane.Kubectl("create", "--validate=false", "-f", "../../docs/rights.yaml")
	for _, role := range []string{"kubevitals-read", "kubevitals-fix"} {
		plane.Kubectl("create", "clusterrolebinding", role, "--clusterrole="+role, "--user="+lab.Alice)
	}
	plane.AwaitRight(lab.Alice, "watch", "nodes", "")
	plane.AwaitRight(lab.Alice, "patch", "nodes", "")
}
