package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

func newVerify(s *session) *cobra.Command {
	var closed bool
	command := &cobra.Command{
		Use:   "verify",
		Short: "List every way into the cluster, read afresh from the cloud and the cluster",
		Long: `List every way into the cluster, read afresh from the cloud and the cluster.

It changes nothing. It exits 1 if anything differs from what is wanted, or could not be read.`,
		Example: `  # Prove that the cluster is closed, and keep the proof
  kubectl cloudingress verify --closed -o json > exposure.json`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: s.runs(func(ctx context.Context, _ []string) error {
			answer, err := s.review(ctx)
			if err != nil {
				return err
			}
			if s.format == "" {
				return s.showReview(answer.Status, closed)
			}
			answer.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("ExposureReview"))
			return errors.Join(s.printDocument(answer), s.conclude(answer.Status, closed))
		}),
	}
	command.Flags().BoolVar(&closed, "closed", false,
		"Also fail if anything is public, but for an admin endpoint whose allow-list is in force and leaves someone out")
	return command
}

// closingVerify is "verify" at the end of another command. It prints only text, and never a document.
// The cloud's reads lag its writes, so for as long as the timeout lasts it waits for managed entrances to be as wanted.
func (s *session) closingVerify(ctx context.Context, closed bool, timeout time.Duration) error {
	unsettled := func(e v1alpha1.Entrance) bool { return e.ManagedBy != "" && e.AsWanted != metav1.ConditionTrue }
	answer, err := s.settledReview(ctx, timeout, unsettled)
	if err != nil {
		return fmt.Errorf("the exposure could not be verified: %w", err)
	}
	return s.showReview(answer.Status, closed)
}

// showReview prints a review, and returns its verdict.
func (s *session) showReview(status v1alpha1.ExposureReviewStatus, closed bool) error {
	s.sayf("Ways into %s, read at %s:", cmp.Or(status.Cluster, "the cluster"), timestamp(status.ReadAt))
	rows := [][]string{{"ENTRANCE", "SCOPE", "ALLOWED", "AS WANTED", "MANAGED BY", "ADDRESS"}}
	for _, e := range status.Entrances {
		rows = append(rows, []string{
			e.Name, scopeWord(e), admitted(e), yesOrNo[e.AsWanted], cmp.Or(e.ManagedBy, "-"), cmp.Or(e.Address, "-"),
		})
	}
	if err := s.table(rows); err != nil {
		return err
	}
	s.sayf("")
	for _, e := range status.Entrances {
		if e.Message != "" {
			s.sayf("%s: %s", e.Name, e.Message)
		}
		if e.CloseWith != "" {
			s.sayf("%s is public and not managed. To close it:\n  %s", e.Name, e.CloseWith)
		}
	}
	if len(status.Lockdowns) > 0 {
		s.sayf("Locked down by: %s.", strings.Join(status.Lockdowns, ", "))
	}
	s.sayf("Not covered: %s.", strings.Join(status.NotCovered, "; "))
	return s.conclude(status, closed)
}

var yesOrNo = map[metav1.ConditionStatus]string{
	metav1.ConditionTrue: "yes", metav1.ConditionFalse: "NO", metav1.ConditionUnknown: "unknown", "": "-",
}

func scopeWord(e v1alpha1.Entrance) string { return strings.ToLower(string(e.Scope)) }

func admitted(e v1alpha1.Entrance) string {
	switch {
	case len(e.AllowedCIDRBlocks) == 0 && e.Scope == v1alpha1.ScopePublic:
		return "anyone"
	case len(e.AllowedCIDRBlocks) == 0:
		return "-"
	case e.AllowListEnforced == metav1.ConditionFalse:
		return briefRanges(e.AllowedCIDRBlocks) + " (not in force)"
	case e.AllowListEnforced != metav1.ConditionTrue:
		return briefRanges(e.AllowedCIDRBlocks) + " (unchecked)"
	}
	return briefRanges(e.AllowedCIDRBlocks)
}

// conclude returns what is wrong, or else says what was shown.
func (s *session) conclude(status v1alpha1.ExposureReviewStatus, closed bool) error {
	var faults []string
	fault := func(what string, matches func(v1alpha1.Entrance) bool) {
		if names := named(status.Entrances, matches); names != "" {
			faults = append(faults, what+": "+names)
		}
	}
	if closed {
		fault("the cluster is not closed; public", isOpen)
	}
	fault("not as wanted", differs)
	fault("unknown", isUnknown)
	switch open := named(status.Entrances, isOpen); {
	case len(faults) > 0:
		return errors.New(strings.Join(faults, "; "))
	case open != "":
		s.sayf("All that is managed is as wanted. Public: %s.", open)
	default:
		s.sayf("Closed: of all that is covered, nothing is open to the whole internet, and all is as wanted.")
	}
	return nil
}
