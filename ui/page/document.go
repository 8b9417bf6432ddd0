package page

import (
	"context"

	"kubevitals/ui/frame"
	"kubevitals/watch"
)

// Describe shows what kubectl describe would print.
func Describe(h Host, f *frame.Frame, object watch.Ref) *Page {
	return documentPage(h, "Describe "+object.String(), object, func(context.Context) (string, error) {
		return f.Session.Describe(object)
	})
}

// YAML shows the object as it is stored, with its secrets masked.
func YAML(h Host, f *frame.Frame, object watch.Ref) *Page {
	return documentPage(h, "YAML of "+object.String(), object, func(ctx context.Context) (string, error) {
		return f.Session.YAML(ctx, object)
	})
}

// documentPage calls fetch in the background, and shows the text that it returns.
func documentPage(h Host, title string, object watch.Ref, fetch func(context.Context) (string, error)) *Page {
	t := newTextPage(h, title, object)
	h.Async(func(ctx context.Context) func() {
		content, err := fetch(ctx)
		if err != nil {
			return func() { t.showError(err) }
		}
		return func() { t.showDocument(content) }
	})
	return t.Page
}
