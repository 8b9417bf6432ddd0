package nodelog

import "bytes"

func lastWord(text []byte) (rest, word []byte) {
	text = trimBlanks(text)
	i := len(text)
	for i > 0 && text[i-1] > ' ' {
		i--
	}
	return text[:i], text[i:]
}

func trimBlanks(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// shaped reports whether text begins like shape, in which 0 is any digit.
func shaped(text []byte, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// number reads the digits that text begins with.
func number(text []byte) (n int) {
	for i := 0; i < min(len(text), 12) && isDigit(text[i]); i++ {
		n = n*10 + int(text[i]-'0')
	}
	return n
}

// begins reports whether text has one of the prefixes.
func begins(text []byte, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(text) >= len(p) && string(text[:len(p)]) == p {
			return true
		}
	}
	return false
}

// holds reports whether text has one of the parts.
func holds(text []byte, parts ...string) bool {
	for _, part := range parts {
		if bytes.Contains(text, []byte(part)) {
			return true
		}
	}
	return false
}
