package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// statusReviewTimeout keeps a cloud that does not answer from holding up what the objects can tell.
const statusReviewTimeout = 5 * time.Second

func newStatus(s *session) *cobra.Command {
	var watch bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show each endpoint's wanted and actual exposure, with Lockdowns, holds, drift and all that is public",
		Args:  cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: s.runs(func(ctx context.Context, _ []string) error {
			shown, err := s.readStanding(ctx)
			if err != nil {
				return err
			}
			if s.knownOnOldCRDs(ctx) {
				s.warnf("%s: it reports no endpoint, and no hold is enforced", oldOperatorServes)
			}
			s.addReview(ctx, &shown)
			if err := s.showStanding(shown); err != nil || !watch {
				return err
			}
			return s.watchStanding(ctx, shown)
		}),
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Print it again whenever it changes, until interrupted")
	return command
}

func (s *session) readStanding(ctx context.Context) (standing, error) {
	found, err := s.list(ctx)
	if isServerDown(err) {
		objects, err := s.storedObjects(ctx, err)
		isLockdown := func(o v1alpha1.Object) bool { return kindOf(o) == "Lockdown" }
		others := slices.DeleteFunc(slices.Clone(objects), isLockdown)
		lockdowns := slices.DeleteFunc(objects, func(o v1alpha1.Object) bool { return !isLockdown(o) })
		return standing{objects: append(others, lockdowns...), stale: true, unreviewed: errors.New("the server is down")}, err
	} else if err != nil {
		return standing{}, err
	}
	shown := standing{objects: found.objects()}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	switch lockdowns, err := s.client.Lockdowns(s.namespace).List(ctx, metav1.ListOptions{}); {
	case err == nil:
		for i := range lockdowns.Items {
			shown.objects = append(shown.objects, &lockdowns.Items[i])
		}
	case !s.lacks(ctx, v1alpha1.Lockdowns):
		s.warnf("there may be a Lockdown: %v", err)
	}
	return shown, nil
}

func (s *session) addReview(ctx context.Context, shown *standing) {
	if shown.stale {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, statusReviewTimeout)
	defer cancel()
	var answer *v1alpha1.ExposureReview
	if answer, shown.unreviewed = s.review(ctx); shown.unreviewed == nil {
		shown.review = &answer.Status
	}
}

func (s *session) showStanding(shown standing) error {
	var notes []string
	if s.format != "" {
		if err := s.printObjects(shown.objects); err != nil {
			return err
		}
	} else {
		rows := shown.rows()
		if !slices.ContainsFunc(shown.objects, func(o v1alpha1.Object) bool { return len(o.Observed().Endpoints) > 0 }) {
			s.sayf("No endpoint is managed in %s.", s.namespace)
		}
		if len(rows) > 0 {
			if err := s.table(append([][]string{{"ENDPOINT", "WANTED", "ACTUAL", "STATE", "ALLOWED", "HOST", "ADDRESS"}}, rows...)); err != nil {
				return err
			}
			s.sayf("")
		}
		notes = shown.notes()
	}
	for _, note := range append(notes, shown.summary()...) {
		s.sayf("%s", note)
	}
	return nil
}

// exposure gives a scope in the words of the commands.
func exposure(scope v1alpha1.Listening) string {
	switch scope {
	case v1alpha1.Internal:
		return "private"
	case v1alpha1.External:
		return "public"
	}
	return "absent"
}

// actual tells an endpoint without a load balancer from one that the server has never seen, and that may be public.
func actual(status v1alpha1.EndpointStatus) string {
	if status.Scope == "" && status.Host == "" {
		return "unknown"
	}
	return exposure(status.Scope)
}

func allowed(status v1alpha1.EndpointStatus) string {
	switch {
	case len(status.AllowedCIDRBlocks) > 0:
		return briefRanges(status.AllowedCIDRBlocks)
	case status.Scope == v1alpha1.External:
		return "anyone"
	}
	return "-"
}

func briefRanges(ranges []string) string {
	const most = 3
	if len(ranges) > most {
		return fmt.Sprintf("%s +%d more", strings.Join(ranges[:most], ","), len(ranges)-most)
	}
	return strings.Join(ranges, ",")
}

func notesOn(object v1alpha1.Object) []string {
	var notes []string
	if v1alpha1.HoldReason(object) != "" {
		notes = append(notes, fmt.Sprintf("%s: on hold: %s", ref(object), describeHold(object)))
	}
	if v1alpha1.IsPaused(object) {
		notes = append(notes, ref(object)+": paused, so drift is not corrected")
	}
	if problem := invalidity(object); problem != "" {
		notes = append(notes, ref(object)+": "+problem)
	}
	if lockdown, ok := object.(*v1alpha1.Lockdown); ok {
		notes = append(notes, fmt.Sprintf("%s: %q, by %s since %s", ref(object), lockdown.Spec.Reason,
			cmp.Or(lockdown.Status.User, "someone"), timestamp(lockdown.CreationTimestamp)))
	}
	if scheme, ok := object.(*v1alpha1.APIScheme); ok {
		for _, access := range scheme.Spec.TemporaryAccess {
			if access.Expires.After(time.Now()) {
				notes = append(notes, fmt.Sprintf("%s: lets in %s until %s: %q", ref(object), access.CIDR, timestamp(access.Expires), access.Reason))
			}
		}
	}
	return notes
}

// invalidity says why the server cannot act on a stored object at all, if so.
func invalidity(object v1alpha1.Object) string {
	degraded := meta.FindStatusCondition(object.GetConditions(), v1alpha1.ConditionDegraded)
	if degraded != nil && degraded.Reason == v1alpha1.ReasonInvalid {
		return degraded.Message
	}
	return ""
}

func describeHold(object v1alpha1.Object) string {
	text := fmt.Sprintf("%q", v1alpha1.HoldReason(object))
	if hold := object.Observed().Hold; hold != nil {
		text += fmt.Sprintf(", set by %s at %s", hold.User, timestamp(hold.Since))
	}
	return text
}

func timestamp(t metav1.Time) string { return t.UTC().Format(time.RFC3339) }
