package unpack

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLinesEndAlikeHoweverTheTextArrives(t *testing.T) {
	const alphabet = "a\r\n"
	toLineFeeds := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var text string
		for range random.IntN(12) {
			text += string(alphabet[random.IntN(len(alphabet))])
		}
		for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := io.ReadAll(Lines(in)); err != nil || string(got) != toLineFeeds.Replace(text) {
				t.Fatalf("%q became %q, with the error %v", text, got, err)
			}
		}
	}
}
