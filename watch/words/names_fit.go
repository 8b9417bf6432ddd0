package words

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// gap stands for what was dropped.
const gap = ".."

// A name is cut into words, each with the separator before it.
type name struct {
	whole string
	words []part
}

type part struct {
	separator, text string
	dropped         bool
}

// A place is a word at its position, which is what names share.
type place struct {
	position int
	text     string
}

func split(whole, text string) *name {
	n := &name{whole: whole}
	for separator := ""; ; {
		// A namespace is one word.
		end := strings.IndexByte(text, '/')
		if end < 0 {
			end = strings.IndexAny(text, "-.")
		}
		if end < 0 {
			n.words = append(n.words, part{separator: separator, text: text})
			return n
		}
		n.words = append(n.words, part{separator: separator, text: text[:end]})
		separator, text = text[end:end+1], text[end+1:]
	}
}

func (n *name) String() string {
	var out strings.Builder
	for i, w := range n.words {
		switch after := i > 0 && n.words[i-1].dropped; {
		case !w.dropped && after:
			out.WriteString(w.text)
		case !w.dropped:
			out.WriteString(w.separator + w.text)
		case !after:
			out.WriteString(gap)
		}
	}
	return out.String()
}

// fit drops, as far as needed: the domain or the namespace, the start that all share, and each name's commonest words.
func fit(all []string, width int) map[string]string {
	hosts := withoutNamespaces(withoutDomains(all))
	names := make([]*name, len(all))
	for i, whole := range all {
		names[i] = split(whole, hosts[i])
	}
	dropSharedStart(names, width)
	dropCommonest(names, width, true)
	// Names that now look alike differ in a word that others have too. Among themselves it is no common one.
	for _, alike := range groups(names) {
		if len(alike) > 1 {
			for _, n := range alike {
				*n = *split(n.whole, n.whole)
			}
			dropCommonest(alike, width, false)
		}
	}
	return settle(names, width)
}

// withoutNamespaces drops them all or none, so that the column stays even.
func withoutNamespaces(all []string) []string {
	bare := make([]string, len(all))
	for i, whole := range all {
		bare[i] = whole[strings.IndexByte(whole, '/')+1:]
	}
	if len(slices.Compact(slices.Sorted(slices.Values(bare)))) < len(all) {
		return all
	}
	return bare
}

// withoutDomains keeps the domain of a name whose host has a namesake, and of one that is an address or a path.
func withoutDomains(all []string) []string {
	hosts, count := make([]string, len(all)), map[string]int{}
	for i, whole := range all {
		hosts[i], _, _ = strings.Cut(whole, ".")
		count[hosts[i]]++
	}
	for i, whole := range all {
		if last := whole[strings.LastIndexByte(whole, '.')+1:]; count[hosts[i]] > 1 || strings.Contains(whole, "/") ||
			strings.ContainsAny(last, "0123456789") {
			hosts[i] = whole
		}
	}
	return hosts
}

// dropSharedStart takes the same words from every name, so that the column stays even.
func dropSharedStart(names []*name, width int) {
	for i := 0; slices.ContainsFunc(names, func(n *name) bool { return len(n.String()) > width }); i++ {
		if slices.ContainsFunc(names, func(n *name) bool {
			return i >= len(n.words)-1 || n.words[i].text != names[0].words[i].text
		}) {
			return
		}
		for _, n := range names {
			n.words[i].dropped = true
		}
	}
}

func dropCommonest(names []*name, width int, keepLast bool) {
	shared := map[place]int{}
	for _, n := range names {
		for i, w := range n.words {
			shared[place{i, w.text}]++
		}
	}
	for _, n := range names {
		if len(n.String()) <= width {
			continue
		}
		order, last := make([]int, len(n.words)), len(n.words)
		if keepLast && n.words[last-1].separator == "-" {
			last--
		}
		for i := range order {
			order[i] = i
		}
		// The last word goes last, since it numbers the machines of a pool. Of words equally common, a hash says least.
		slices.SortStableFunc(order, func(a, b int) int {
			x, y := n.words[a].text, n.words[b].text
			return cmp.Or(a/last-b/last, shared[place{b, y}]-shared[place{a, x}], hashLike(y)-hashLike(x))
		})
		for _, i := range order[:len(order)-1] {
			if len(n.String()) > width {
				n.words[i].dropped = true
			}
		}
	}
}

func hashLike(word string) int {
	if len(word) >= 6 && strings.ContainsAny(word, "0123456789") {
		return 1
	}
	return 0
}

func groups(names []*name) map[string][]*name {
	byLook := map[string][]*name{}
	for _, n := range names {
		byLook[n.String()] = append(byLook[n.String()], n)
	}
	return byLook
}

// settle cuts into a word that is too long by itself, and as a last resort numbers the names.
func settle(names []*name, width int) map[string]string {
	fitted, taken := make(map[string]string, len(names)), map[string]bool{}
	var long []*name
	for _, n := range names {
		if short := n.String(); len(short) <= width && !taken[short] {
			fitted[n.whole], taken[short] = short, true
		} else {
			long = append(long, n)
		}
	}
	numbered := 0
	for _, n := range long {
		text := strings.Trim(n.String(), ".")
		keep := min(len(text), max(1, width-len(gap)))
		head := (keep - len(gap)) / 2
		candidates := []string{gap + text[len(text)-keep:], text[:keep] + gap}
		if head > 2 {
			candidates = slices.Insert(candidates, 0, text[:head]+gap+text[len(text)-keep+head:])
		}
		i := slices.IndexFunc(candidates, func(short string) bool { return !taken[short] })
		short := candidates[max(0, i)]
		for taken[short] {
			numbered++
			number := "~" + strconv.Itoa(numbered)
			short = text[len(text)-max(0, min(len(text), width-len(number))):] + number
		}
		fitted[n.whole], taken[short] = short, true
	}
	return fitted
}
