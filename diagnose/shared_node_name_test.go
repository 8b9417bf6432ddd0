package diagnose

import (
	"fmt"
	"strconv"
	"testing"

	"kubevitals/watch"
)

// alternate has two machines report under one name, or else one reboot onto alternating addresses.
func alternate(w *world, sick bool) {
	for i := range 5 {
		w.edit("n1", func(n *watch.Node) {
			n.Identity.Address, n.Identity.BootID = fmt.Sprint("192.0.2.", 1+i%2), strconv.Itoa(pick(sick, i%2, i))
		})
	}
}

func TestSharedNodeName(t *testing.T) {
	tellTwice(t, "shared-node-name", "192.0.2.1 and 192.0.2.2", alternate)
}
