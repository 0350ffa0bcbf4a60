package publish

import (
	"context"
	"fmt"
)

// Compare says how the world differs from the claims, as a server that remembers nothing would see it.
// An endpoint that cannot be read counts as a difference, and a metadata-only step does not. It changes nothing.
func Compare(ctx context.Context, families map[string]Family, claims []Claim) (differences, warnings []string) {
	var targets []target
	for _, claim := range claims {
		targets = append(targets, target{key: claim.Key, goal: claim.Goal})
	}
	for _, r := range observeAll(ctx, families, targets) {
		warnings = append(warnings, r.warnings...)
		if r.err != nil {
			differences = append(differences, r.err.Error())
			continue
		}
		for _, step := range r.plan.Steps {
			if !step.metadataOnly {
				differences = append(differences, fmt.Sprintf("%s: repair would %s", r.key, step.Says))
			}
		}
	}
	return differences, warnings
}
