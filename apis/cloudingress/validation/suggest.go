package validation

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// synonyms are words that other tools use for our values.
var synonyms = map[string]string{
	"private": "internal", "public": "external", "internet-facing": "external",
	"elb": "Classic", "clb": "Classic", "network": "NLB",
	"haproxy": "OpenShift", "router": "OpenShift",
}

// notSupported lists the known values, and points to one if the given value is a near miss.
func notSupported[S ~string](path *field.Path, value S, known ...S) *field.Error {
	err := field.NotSupported(path, string(value), known)
	if meant := suggest(string(value), known); meant != "" {
		err.Detail += didYouMean(string(meant))
	}
	return err
}

func didYouMean(meant string) string { return fmt.Sprintf("; did you mean %q?", meant) }

// suggest returns the one known value that is nearest. A tie gives none: "enternal" must not be nudged to public.
func suggest[S ~string](value string, known []S) S {
	typed := strings.ToLower(strings.TrimSpace(value))
	if meant := S(synonyms[typed]); slices.Contains(known, meant) {
		return meant
	}
	var nearest S
	least := 3
	for _, word := range known {
		if len(typed) > 2*len(word) {
			continue
		}
		switch edits := distance(typed, strings.ToLower(string(word))); {
		case edits > len(word)/2:
		case edits < least:
			nearest, least = word, edits
		case edits == least:
			nearest = ""
		}
	}
	return nearest
}

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
