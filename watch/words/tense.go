package words

import "regexp"

var tenses = regexp.MustCompile(`\{([^{|}]*)\|([^{|}]*)\}`)

// Tense chooses between the forms in a sentence of our own such as "it {is|was} down".
func Tense(sentence string, past bool) string {
	return tenses.ReplaceAllString(sentence, Either(past, "${2}", "${1}"))
}
