package fakeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

var route = regexp.MustCompile(`^/(?:api|apis/[^/]+)/v1(?:beta1)?(?:/namespaces/([^/]+))?` +
	`/([a-z]+)(?:/([^/]+)(?:/([a-z]+)(/.*)?)?)?$`)

type request struct {
	*http.Request
	namespace, resource, name, sub string
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	m := route.FindStringSubmatch(r.URL.Path)
	var answer any
	var err error
	switch {
	case r.URL.Path == "/version":
		answer = map[string]string{"gitVersion": fmt.Sprintf("v1.%d.0", s.Minor)}
	case r.URL.Path == "/api/v1":
		answer = metav1.APIResourceList{
			GroupVersion: "v1",
			APIResources: []metav1.APIResource{{Name: "pods/eviction", Group: "policy", Version: "v1", Kind: "Eviction"}},
		}
	case m != nil && m[2] == "selfsubjectaccessreviews":
		answer = authorizationv1.SelfSubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: true}}
	case m == nil || kinds[m[2]].Empty() || m[2] == "leases" && s.Minor < 14:
		err = apierrors.NewNotFound(schema.GroupResource{}, r.URL.Path)
	case m[4] == "proxy" && s.Kubelet(m[3]) != nil:
		w.Header().Del("Content-Type")
		http.StripPrefix(strings.TrimSuffix(r.URL.Path, m[5]), s.Kubelet(m[3])).ServeHTTP(w, r)
		return
	case r.URL.Query().Get("watch") == "true":
		s.watch(w, request{r, m[1], m[2], m[3], m[4]})
		return
	default:
		answer, err = s.handle(request{r, m[1], m[2], m[3], m[4]})
	}
	if err != nil {
		status := statusOf(err)
		w.WriteHeader(int(status.Code))
		answer = status
	}
	_ = json.NewEncoder(w).Encode(answer) // the client may have gone
}

func statusOf(err error) metav1.Status {
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		failure = apierrors.NewBadRequest(err.Error())
	}
	status := failure.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	return status
}

func (s *Server) handle(r request) (any, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	blank, err := scheme.Scheme.New(kinds[r.resource])
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	was, now := s.objects[r.resource][r.namespace+"/"+r.name], blank.(object)
	dry := r.URL.Query().Has("dryRun") && s.Minor >= 13 // older servers do not know the word
	switch {
	case r.name == "" && r.Method == http.MethodGet:
		return s.list(r), nil
	case r.name == "":
		if err = json.Unmarshal(body, now); err == nil && !dry {
			now.SetNamespace(r.namespace)
			err = s.create(r.resource, now)
		}
		return now, err
	case was == nil:
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: r.resource}, r.name)
	case r.Method == http.MethodGet:
		return was, nil
	case r.Method == http.MethodDelete, r.sub == "eviction":
		return was, s.delete(r, was, body)
	case r.Method == http.MethodPatch:
		if body, err = patched(was, r.Header.Get("Content-Type"), body); err != nil {
			return nil, err
		}
	}
	if err = json.Unmarshal(body, now); err == nil && !dry {
		err = s.update(r.resource, was, now)
	}
	return now, err
}

func patched(o object, contentType string, patch []byte) ([]byte, error) {
	stored, _ := json.Marshal(o) // it came from JSON
	if contentType != string(types.JSONPatchType) {
		return jsonpatch.MergePatch(stored, patch)
	}
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, err
	}
	return operations.Apply(stored)
}

func (s *Server) delete(r request, o object, body []byte) error {
	var options metav1.DeleteOptions
	if len(body) > 0 {
		if err := json.Unmarshal(body, &options); err != nil {
			return err
		}
	}
	if p := options.Preconditions; p != nil &&
		(p.UID != nil && *p.UID != o.GetUID() || p.ResourceVersion != nil && *p.ResourceVersion != o.GetResourceVersion()) {
		return apierrors.NewConflict(schema.GroupResource{Resource: r.resource}, r.name, errors.New("precondition failed"))
	}
	if len(options.DryRun) == 0 || s.Minor < 13 {
		s.remove(r.resource, o, options.GracePeriodSeconds != nil && *options.GracePeriodSeconds == 0)
	}
	return nil
}

func (s *Server) list(r request) any {
	items := slices.DeleteFunc(append([]object{}, all[object](s, r.resource)...),
		func(o object) bool { return !r.wants(o) })
	kind := kinds[r.resource]
	return map[string]any{
		"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind + "List",
		"metadata": metav1.ListMeta{ResourceVersion: strconv.Itoa(s.version)}, "items": items,
	}
}

func (r request) wants(o object) bool {
	has := fields.Set{"metadata.name": o.GetName()}
	switch o := o.(type) {
	case *corev1.Pod:
		has["spec.nodeName"], has["status.phase"] = o.Spec.NodeName, string(o.Status.Phase)
	case *corev1.Event:
		about := o.InvolvedObject
		has["type"] = o.Type
		has["involvedObject.kind"], has["involvedObject.name"] = about.Kind, about.Name
		has["involvedObject.namespace"], has["involvedObject.uid"] = about.Namespace, string(about.UID)
	}
	byField, fieldErr := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	byLabel, labelErr := labels.Parse(r.URL.Query().Get("labelSelector"))
	return fieldErr == nil && labelErr == nil && (r.namespace == "" || r.namespace == o.GetNamespace()) &&
		byField.Matches(has) && byLabel.Matches(labels.Set(o.GetLabels()))
}

func (s *Server) watch(w http.ResponseWriter, r request) {
	from, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	out := json.NewEncoder(w)
	for {
		s.mu.Lock()
		changes, behind, changed := s.changes, max(0, s.version-from), s.changed
		from = s.version
		s.mu.Unlock()
		if behind > len(changes) {
			_ = out.Encode(map[string]any{
				"type": "ERROR", "object": statusOf(apierrors.NewResourceExpired("too old resource version")),
			})
			return
		}
		for _, c := range changes[len(changes)-behind:] {
			if c.resource == r.resource && r.wants(c.object) {
				_ = out.Encode(map[string]any{"type": c.kind, "object": c.object})
			}
		}
		if behind > maxChanges/100 || from%(maxChanges/100) == 0 { // keeps a quiet watch's place
			if mark, err := scheme.Scheme.New(kinds[r.resource]); err == nil && r.URL.Query().Has("allowWatchBookmarks") {
				mark.(object).SetResourceVersion(strconv.Itoa(from))
				mark.GetObjectKind().SetGroupVersionKind(kinds[r.resource])
				_ = out.Encode(map[string]any{"type": "BOOKMARK", "object": mark})
			}
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		}
	}
}
