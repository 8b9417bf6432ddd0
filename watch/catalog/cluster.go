package catalog

import "time"

// own is in the errors of a kubelet's calls about itself, as against those about a pod or an image.
const own = `(?i)register node|node status|(?:update|ensure|node) lease|certificate signing request|` +
	`(?:list|watch) \*v1\.Node|"\*v1\.Node"|CSINode`

const showCertificate = "sudo openssl x509 -noout -subject -dates -in /var/lib/kubelet/pki/kubelet-client-current.pem"

// cluster holds what keeps a node from the control plane.
var cluster = []Row{
	{
		ID: "etcd-full", Part: Control, Any: either(`database space exceeded`),
		Means: "etcd's database {is|was} full", Cure: "Compact and defragment it, then disarm its alarm",
		Source: "etcd", Sample: "etcdserver: mvcc: database space exceeded",
	},
	{
		ID: "etcd-slow-disk", Part: Control, Needs: time.Minute, Stops: true,
		Any:   either(`slow fdatasync`, `wal: sync duration of`),
		Means: "etcd's disk {is|was} too slow", Cure: "Give etcd a fast disk of its own", Look: "cat /proc/pressure/io",
		Source: "etcd's write-ahead log", Sample: `"slow fdatasync" expected-duration="1s" took="8.1s"`,
	},
	{
		ID: "etcd-no-leader", Part: Control, Needs: 30 * time.Second, Stops: true,
		Any:   either(`etcdserver: no leader`, `is starting a new election`, `ailed to publish local member`),
		Means: "etcd {has|had} no leader", Cure: "Bring most of its members back, and check the network between them",
		Source: "etcd", Sample: "8e9e05c52164694d is starting a new election at term 9",
	},
	{
		ID: "etcd-timeout", Part: Control, Needs: 20 * time.Second, Stops: true,
		Any: either(`etcdserver: request timed out`), With: `(?i)lease|node status`,
		Means:  "it {fails|failed} to renew its Lease or its status, because etcd {times|timed} out",
		Cure:   "Check etcd's members, and the speed of their disks. The node itself is probably healthy",
		Source: "the kubelet's Lease controller", Sample: `"Failed to update lease" err="etcdserver: request timed out"`,
	},
	{
		ID: "control-plane-crashing", Part: Control, Needs: 30 * time.Second, Holds: 6 * time.Minute,
		Any:   either(`restarting failed container=(etcd|kube-apiserver) pod=\S*_(?:kube-system|openshift-)`),
		Means: "its $1 container {keeps|kept} crashing", Look: "sudo crictl ps -a",
		Cure:   "Read that container's log with crictl logs",
		Source: "the kubelet's pod workers", Sample: "back-off 5m0s restarting failed container=etcd pod=etcd-cp_kube-system",
	},
	{
		ID: "node-password", Part: Login, Any: either(`Node password rejected`),
		Means: "it {cannot|could not} join, because its node password {is|was} rejected",
		Cure: "Another machine has, or had, its name. Rename it, or delete the old Node and " +
			"the Secret NAME.node-password.k3s (or .rke2) in kube-system",
		Source: "k3s and RKE2", Sample: "Node password rejected, duplicate hostname or contents of",
	},
	{
		ID: "name-changed", Part: Login,
		Any: either(`node "([^"]+)" (?:is not allowed to|cannot) modify node "([^"]+)"`,
			`node '([^']+)' cannot read '([^']+)', only its own Node`),
		Means: "its name changed: its kubelet {calls|called} itself $2, and its credentials {are|were} for $1",
		Cure:  "Set the hostname back, or pass --hostname-override, then restart the kubelet", Look: "hostname",
		Source: "the NodeRestriction admission plugin",
		Sample: `nodes "b" is forbidden: node "a" is not allowed to modify node "b"`,
	},
	{
		ID: "anonymous-request", Part: Login,
		Any:    either(`User "system:anonymous" cannot create (?:resource ")?certificatesigningrequests`),
		Means:  "its kubelet {has|had} no credentials, and {is|was} not even allowed to ask for a certificate",
		Cure:   "There is no request to approve. Give it a bootstrap kubeconfig with a valid token, or join it again",
		Look:   showCertificate,
		Source: "the API server", Sample: `User "system:anonymous" cannot create resource "certificatesigningrequests"`,
	},
	{
		ID: "anonymous", Part: Login, Needs: time.Minute, Any: either(`User "system:anonymous" cannot`), With: own,
		Means:  "its kubelet {has|had} no valid client certificate, so the API server {treats|treated} it as anonymous",
		Cure:   "If kubectl get csr shows a request from that machine, approve it. If not, join the node again",
		Source: "the API server", Sample: `Unable to register node: User "system:anonymous" cannot create resource "nodes"`,
	},
	{
		ID: "register-forbidden", Part: Login, Any: either(`User "([^"]+)" cannot create (?:resource ")?nodes`),
		Means: "it {cannot|could not} register, because $1 may not create nodes", Look: showCertificate,
		Cure:   "Give it credentials as system:node:NAME in the group system:nodes, and turn on the Node authorizer",
		Source: "the API server", Sample: `nodes is forbidden: User "me" cannot create resource "nodes" in API group ""`,
	},
	{
		ID: "bootstrap-forbidden", Part: Login,
		Any:    either(`User "([^"]+)" cannot create (?:resource ")?certificatesigningrequests`),
		Means:  "$1 may not ask for a certificate",
		Cure:   "Bind its group to the role system:node-bootstrapper. Until then, there is no request to approve",
		Source: "the API server", Sample: `User "system:bootstrap:a" cannot create resource "certificatesigningrequests"`,
	},
	{
		ID: "register-unauthorized", Part: Login, Any: either(`register node.*(?:Unauthorized|provide credentials)`),
		Means: "it {cannot|could not} register, because the API server {refuses|refused} its credentials",
		Cure:  renewCredentials, Look: showCertificate,
		Source: "the kubelet", Sample: `"Unable to register node with API server" err="Unauthorized"`,
	},
	{
		ID: "unauthorized", Part: Login, Needs: 15 * time.Second, With: own,
		Any:   either(`Unauthorized`, `asked for the client to provide credentials`),
		Means: "the API server {refuses|refused} its kubelet's credentials", Cure: renewCredentials, Look: showCertificate,
		Source: "the kubelet", Sample: `"Failed to update lease" err="Unauthorized"`,
	},
	{
		ID: "server-untrusted", Part: Login, Needs: 15 * time.Second, With: own,
		Any:    either(`x509: (certificate signed by unknown authority|certificate is valid for [^"]+)`),
		Means:  "its kubelet {does|did} not trust the API server: $1",
		Cure:   "Its kubeconfig is of another cluster, or the server's certificate lacks that address. Join it again",
		Source: "Go's TLS", Sample: `"Failed to update lease" err="x509: certificate signed by unknown authority"`,
	},
	{
		ID: "register-refused", Part: Login, Needs: 15 * time.Second,
		Any:   either(`register node.*(?:is forbidden|is invalid|denied the request): (.+?)(?:" node=.*)?$`),
		Means: "it {cannot|could not} register: $1", Cure: "Correct its labels or flags, or the policy that refuses them",
		Source: "the API server",
		Sample: `Unable to register node "a" with API server: nodes "a" is forbidden: node "a" is not allowed to set labels`,
	},
	{
		ID: "server-unreachable", Part: Login, Needs: time.Minute,
		Any: either(`ailed to get CA certs`, `ailed to validate connection to cluster`,
			`Waiting to retrieve agent configuration`),
		Means:  "its agent {cannot|could not} get its configuration from the server",
		Cure:   "Check the server's address, the token, and the firewall for ports 6443 and 9345",
		Source: "k3s and RKE2", Sample: `failed to get CA certs: Get "https://127.0.0.1:6444/cacerts": EOF`,
	},
	{
		ID: "cloud-silent", Part: Login, Needs: time.Minute, Stops: true,
		Any:   either(`ailed to get instance ID from cloud provider`, `could not init cloud provider`),
		Means: "the cloud's API {does|did} not tell it who it is", Cure: "Check the machine's role and its route to that API",
		Source: "the kubelet", Sample: "failed to get instance ID from cloud provider: instance not found",
	},
}

const renewCredentials = "See whether its certificate or token has expired, or is of another cluster. " +
	"On EKS, check its role's access entry"
