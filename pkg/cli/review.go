package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// reviewTimeout outlasts a reading that is under way and the request's own, when the cloud answers neither.
const reviewTimeout = 25 * time.Second

var errNoReviews = errors.New("this cluster does not serve ExposureReviews; upgrade or install the server")

// review has the server read every way in.
func (s *session) review(ctx context.Context) (*v1alpha1.ExposureReview, error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	answer, err := s.client.ExposureReviews(s.namespace).Create(ctx, &v1alpha1.ExposureReview{}, metav1.CreateOptions{})
	if (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) && s.lacks(ctx, v1alpha1.ExposureReviews) {
		return nil, errNoReviews
	}
	return answer, err
}

// settledReview asks again for as long as an entrance is unsettled and the timeout lasts.
func (s *session) settledReview(
	ctx context.Context, timeout time.Duration, unsettled func(v1alpha1.Entrance) bool,
) (*v1alpha1.ExposureReview, error) {
	for deadline := time.Now().Add(timeout); ; {
		answer, err := s.review(ctx)
		if err != nil || !slices.ContainsFunc(answer.Status.Entrances, unsettled) || time.Now().After(deadline) || !pause(ctx) {
			return answer, err
		}
	}
}

// lacks is true if discovery shows that the resource is not served. An older server's roles refuse it with 403, not 404.
func (s *session) lacks(ctx context.Context, resource string) bool {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	served, err := fetch[metav1.APIResourceList](ctx, s, "/apis/"+v1alpha1.SchemeGroupVersion.String())
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource })
}

func isUnknown(e v1alpha1.Entrance) bool {
	return e.Scope == v1alpha1.ScopeUnknown || e.AsWanted == metav1.ConditionUnknown
}

func differs(e v1alpha1.Entrance) bool { return e.AsWanted == metav1.ConditionFalse }

func isOpen(e v1alpha1.Entrance) bool { return normalize.IsOpen(e) }

func hasUnknownScope(e v1alpha1.Entrance) bool { return e.Scope == v1alpha1.ScopeUnknown }

// named lists the entrances that match, on one line. It is empty if none does.
func named(entrances []v1alpha1.Entrance, matches func(v1alpha1.Entrance) bool) string {
	const most = 10
	var names []string
	for _, e := range entrances {
		if matches(e) {
			names = append(names, normalize.Line(e.Name))
		}
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// stillOpen has a sentence for what is public, and one for what may be.
func stillOpen(entrances []v1alpha1.Entrance) []string {
	var sentences []string
	if names := named(entrances, isOpen); names != "" {
		sentences = append(sentences, "Public: "+names)
	}
	if names := named(entrances, hasUnknownScope); names != "" {
		sentences = append(sentences, "Unknown, and so perhaps public: "+names)
	}
	return sentences
}
