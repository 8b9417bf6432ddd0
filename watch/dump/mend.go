package dump

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1" // reads as encoding/json does, in half the time
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch/source"
)

// This file decodes objects that people or tools have edited, such as one with a number in quotes or a redacted time. A
// field of the wrong type is converted if possible, and otherwise left out, so that the rest of the object counts.

// decode reads an object, and returns the paths of any fields that it had to leave out.
func decode(from *source.Source, data []byte) (_ source.Object, lost []string, err error) {
	object := from.New()
	if json.Unmarshal(data, object) == nil {
		return object, nil, nil
	}
	var fields any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, nil, err
	}
	m := mender{from: from}
	// The whole object has an empty path, and no fields that lead to it.
	unwrapped := func(v any) any { return v }
	data, _ = json.Marshal(m.mend(fields, "", unwrapped)) // it came from JSON
	object = from.New()
	return object, m.lost, json.Unmarshal(data, object)
}

// A mender repairs an object that does not decode. It finds the bad fields by trying to decode each part alone.
type mender struct {
	from *source.Source
	lost []string
}

// mend returns the value in a form that the API's type accepts, or nil. wrap puts a value into the fields that lead
// to it, which makes a document with nothing else in it.
func (m *mender) mend(value any, path string, wrap func(any) any) any {
	decodes := func(v any) bool {
		data, err := json.Marshal(wrap(v))
		return err == nil && json.Unmarshal(data, m.from.New()) == nil
	}
	if decodes(value) {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		if decodes(map[string]any{}) {
			for key, field := range v {
				v[key] = m.mend(field, path+"."+key, func(part any) any { return wrap(map[string]any{key: part}) })
			}
			return v
		}
	case []any:
		if decodes([]any{}) {
			for i, item := range v {
				v[i] = m.mend(item, path, func(part any) any { return wrap([]any{part}) })
			}
			return v
		}
	default:
		for _, other := range otherForms(fmt.Sprint(v)) {
			if decodes(other) {
				return other
			}
		}
	}
	m.lost = append(m.lost, strings.TrimPrefix(path, "."))
	return nil
}

// otherForms returns what a value may have been before it lost or gained quotes, or before a script rewrote a time.
func otherForms(text string) []any {
	// The first form is the text in quotes. The second is without them, such as 3 or true.
	forms := []any{text, json.RawMessage(strings.ToLower(text))}
	for _, zone := range []string{"Z07:00", "Z0700", ""} {
		if t, err := time.Parse("2006-01-02 15:04:05"+zone, strings.Replace(text, "T", " ", 1)); err == nil {
			forms = append(forms, t.UTC().Format(metav1.RFC3339Micro))
		}
	}
	return forms
}

// capitalise undoes a YAML tool's taking the "True" of a condition for a boolean.
func capitalise(object source.Object) {
	mend := func(status *corev1.ConditionStatus) {
		for _, right := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown} {
			if strings.EqualFold(strings.TrimSpace(string(*status)), string(right)) {
				*status = right
			}
		}
	}
	switch o := object.(type) {
	case *corev1.Node:
		for i := range o.Status.Conditions {
			mend(&o.Status.Conditions[i].Status)
		}
	case *corev1.Pod:
		for i := range o.Status.Conditions {
			mend(&o.Status.Conditions[i].Status)
		}
	}
}
