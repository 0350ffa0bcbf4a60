package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

const (
	fieldManager = v1alpha1.PluginFieldManager
	pollInterval = 500 * time.Millisecond
	// reconnectTimeout is how long the cluster may be out of reach before the user is told to take over.
	reconnectTimeout = 30 * time.Second
	maxRaces         = 10
)

// operation is one step of a JSON patch. Unlike a merge patch, it can change
// one entry of a list, and so keeps fields that this release does not know.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func set(path string, value any) operation { return operation{"add", path, value} }

func annotationPath(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}

func annotate(object v1alpha1.Object, key, value string) operation {
	if len(object.GetAnnotations()) == 0 {
		return set("/metadata/annotations", map[string]string{key: value})
	}
	return set(annotationPath(key), value)
}

// edit is what one command wants of one object.
type edit struct {
	// object is the last version seen. It has no UID if it is yet to be created.
	object v1alpha1.Object
	// missing lists what a version of the object still lacks, so an edit can be sent again safely.
	missing func(v1alpha1.Object) ([]operation, error)
	// endpoints are to be Ready afterwards, with the scope.
	endpoints []string
	scope     v1alpha1.Listening
	// says describes the edit, a line for each part.
	says []string
	// outOfReach is true if the cluster stopped answering once the edit had been sent.
	outOfReach bool
}

// preconditions make a patch fail if the spec or the annotations have changed
// since it was worked out. A resourceVersion would also fail on every change of status.
func preconditions(object v1alpha1.Object) []operation {
	return []operation{
		{"test", "/metadata/uid", object.GetUID()},
		{"test", "/metadata/generation", object.GetGeneration()},
		{"test", "/metadata/annotations", object.GetAnnotations()},
	}
}

func meetsPreconditions(stored, seen v1alpha1.Object) bool {
	return stored.GetUID() == seen.GetUID() && stored.GetGeneration() == seen.GetGeneration() &&
		maps.Equal(stored.GetAnnotations(), seen.GetAnnotations())
}

// send makes one attempt. If nothing is missing, it writes nothing.
func (s *session) send(ctx context.Context, e *edit, dryRun ...string) (v1alpha1.Object, error) {
	operations, err := e.missing(e.object)
	if err != nil || len(operations) == 0 {
		return e.object, err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if e.object.GetUID() == "" {
		return s.create(ctx, e.object, operations, dryRun)
	}
	patch, err := json.Marshal(slices.Concat(preconditions(e.object), operations))
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager}
	if isScheme(e.object) {
		return s.client.APISchemes(s.namespace).Patch(ctx, e.object.GetName(), types.JSONPatchType, patch, options)
	}
	return s.client.PublishingStrategies(s.namespace).Patch(ctx, e.object.GetName(), types.JSONPatchType, patch, options)
}

// create stores a blank strategy with the operations applied. No command creates an APIScheme.
func (s *session) create(ctx context.Context, blank v1alpha1.Object, operations []operation, dryRun []string) (v1alpha1.Object, error) {
	document, documentErr := json.Marshal(blank)
	encoded, patchErr := json.Marshal(operations)
	patch, err := jsonpatch.DecodePatch(encoded)
	if err := errors.Join(documentErr, patchErr, err); err != nil {
		return nil, err
	}
	if document, err = patch.Apply(document); err != nil {
		return nil, err
	}
	strategy := &v1alpha1.PublishingStrategy{}
	if err := json.Unmarshal(document, strategy); err != nil {
		return nil, err
	}
	return s.client.PublishingStrategies(s.namespace).Create(ctx, strategy, metav1.CreateOptions{DryRun: dryRun, FieldManager: fieldManager})
}

// sendOnLatest works the edit out again whenever another write has come first.
func (s *session) sendOnLatest(ctx context.Context, e *edit, dryRun ...string) (v1alpha1.Object, error) {
	for range maxRaces {
		reply, err := s.send(ctx, e, dryRun...)
		if !apierrors.IsBadRequest(err) && !apierrors.IsInvalid(err) && !apierrors.IsAlreadyExists(err) {
			return reply, err
		}
		// The server does not say whether it was a precondition that failed.
		stored, readErr := s.reread(ctx, e.object)
		if isCutOff(readErr) {
			return nil, readErr
		} else if readErr != nil || meetsPreconditions(stored, e.object) {
			return nil, err
		}
		e.object = stored
	}
	return nil, fmt.Errorf("%s keeps changing under another writer; find it with: %s history", ref(e.object), name)
}

// write stores an edit. If the reply is lost it sends the edit again, which
// either finds the first attempt stored or takes its place.
func (s *session) write(ctx context.Context, e *edit, timeout time.Duration) error {
	var reply v1alpha1.Object
	outcomeUnknown := false
	err := s.reconnecting(ctx, timeout, func(ctx context.Context) (err error) {
		reply, err = s.sendOnLatest(ctx, e)
		outcomeUnknown = outcomeUnknown || isCutOff(err) && !changedNothing(err)
		return err
	})
	if isCutOff(err) && outcomeUnknown {
		e.outOfReach = !changedNothing(err)
		return unconfirmedf("it is not known whether %s was changed: %w", ref(e.object), err)
	} else if err == nil {
		e.object = reply
	}
	return err
}

// reconnecting repeats a request that is cut off, until the timeout ends.
func (s *session) reconnecting(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	err := request(ctx)
	if !isCutOff(err) || ctx.Err() != nil {
		return err
	}
	s.notef("No answer from the server; trying again.")
	ctx, cancel := context.WithTimeout(ctx, min(timeout, reconnectTimeout))
	defer cancel()
	for isCutOff(err) && pause(ctx) {
		// The name may lead somewhere else by now.
		utilnet.CloseIdleConnectionsFor(s.http.Transport)
		if again := request(ctx); !errors.Is(again, context.DeadlineExceeded) {
			err = again
		}
	}
	return err
}

// changedNothing reports whether a 503 is the server's own refusal, rather than one from the host or a proxy.
func changedNothing(err error) bool {
	return apierrors.IsServiceUnavailable(err) && hasCause(err, v1alpha1.CauseNothingChanged)
}

// isCutOff reports whether a request got no answer, or one that says only that the server cannot serve it now.
func isCutOff(err error) bool {
	var transport interface{ Timeout() bool }
	return errors.As(err, &transport) || errors.Is(err, context.Canceled) ||
		utilnet.IsProbableEOF(err) || errors.Is(err, io.ErrUnexpectedEOF) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err)
}

// pause reports false if the context ends first.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollInterval):
		return true
	}
}
