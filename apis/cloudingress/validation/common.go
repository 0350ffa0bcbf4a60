// Package validation finds the mistakes in an object, and lists a bounded number
// of them with their field paths. The same rules hold on create and on update.
package validation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// The limits on an object, all above real use.
const (
	MaxIngresses       = 16
	MaxRanges          = 500
	MaxTemporaryAccess = 32
	MaxReasonLength    = 256
)

// reservedNames are the labels that the cluster's own API has under its domain.
var reservedNames = []string{"api", "api-int"}

func blank[S ~string](value S) bool { return strings.TrimSpace(string(value)) == "" }

func invalid(path *field.Path, value string, problems []string) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range problems {
		errs = append(errs, field.Invalid(path, value, problem))
	}
	return errs
}

func validateAnnotations(annotations map[string]string) field.ErrorList {
	var errs field.ErrorList
	path := field.NewPath("metadata", "annotations")
	if value, set := annotations[v1alpha1.AnnotationPaused]; set && !slices.Contains([]string{"true", "false"}, value) {
		errs = append(errs, notSupported(path.Key(v1alpha1.AnnotationPaused), value, "true", "false"))
	}
	if value, set := annotations[v1alpha1.AnnotationHold]; set {
		errs = append(errs, validateReason(path.Key(v1alpha1.AnnotationHold), value, "give the reason for the hold, or remove the annotation to lift it")...)
	}
	if value, set := annotations[v1alpha1.AnnotationAllowLockout]; set {
		if _, err := strconv.ParseUint(value, 10, 63); err != nil {
			errs = append(errs, field.Invalid(path.Key(v1alpha1.AnnotationAllowLockout), value, "must be a number: the object's current metadata.generation"))
		}
	}
	return errs
}

func validateReason(path *field.Path, reason, ifBlank string) field.ErrorList {
	switch {
	case blank(reason):
		return field.ErrorList{field.Required(path, ifBlank)}
	case utf8.RuneCountInString(reason) > MaxReasonLength:
		return field.ErrorList{field.TooLongCharacters(path, reason, MaxReasonLength)}
	}
	return nil
}

// ShortenReason cuts a reason to the limit, for a client whose emergency must not fail on that.
func ShortenReason(reason string) string {
	const mark = "..."
	if letters := []rune(reason); len(letters) > MaxReasonLength {
		return string(letters[:MaxReasonLength-len(mark)]) + mark
	}
	return reason
}

func validateRanges(path *field.Path, ranges []string) field.ErrorList {
	if len(ranges) > MaxRanges {
		return field.ErrorList{field.TooMany(path, len(ranges), MaxRanges)}
	}
	var errs field.ErrorList
	for i, raw := range ranges {
		errs = append(errs, validateRange(path.Index(i), raw)...)
	}
	return errs
}

func validateRange(path *field.Path, raw string) field.ErrorList {
	_, err := normalize.CIDR(raw)
	if err == nil {
		return nil
	}
	problem := err.Error()
	if len(normalize.CIDRs(strings.Fields(strings.ReplaceAll(raw, ",", " ")))) > 1 {
		problem = "holds several ranges: make each a list entry of its own"
	}
	return field.ErrorList{field.Invalid(path, raw, problem)}
}

func warnOfRanges(path *field.Path, ranges []string) []string {
	var warnings []string
	for i, raw := range ranges {
		warnings = append(warnings, warnOfRange(path.Index(i), raw)...)
	}
	return warnings
}

func warnOfRange(path *field.Path, raw string) []string {
	if !normalize.HasHostBits(raw) {
		return nil
	}
	masked, _ := normalize.CIDR(raw)
	return []string{fmt.Sprintf("%s: %q has host bits set, and admits all of %s", path, raw, masked)}
}
