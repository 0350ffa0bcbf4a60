package inprocess

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

// Reply is what a client gets back.
type Reply struct {
	Object   v1alpha1.Object
	Warnings []string
	Err      error
}

// AddWarning implements warning.Recorder.
func (r *Reply) AddWarning(_, text string) { r.Warnings = append(r.Warnings, text) }

// Code is the HTTP status code, with 200 for every success.
func (r Reply) Code() int {
	if r.Err == nil {
		return http.StatusOK
	}
	if status, ok := errors.AsType[*apierrors.StatusError](r.Err); ok {
		return int(status.ErrStatus.Code)
	}
	return http.StatusInternalServerError
}

// Text is the error and the warnings, as a user would read them.
func (r Reply) Text() string {
	text := strings.Join(r.Warnings, "\n")
	if r.Err != nil {
		text += "\n" + r.Err.Error()
	}
	return text
}

// Answer matches a Reply with the code, whose error or warnings say all the phrases.
func Answer(code int, phrases ...string) types.GomegaMatcher {
	return gcustom.MakeMatcher(func(reply Reply) (bool, error) {
		return reply.Code() == code && !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(reply.Text(), phrase) }), nil
	}).WithTemplate("The reply was {{.Actual.Code}}: {{.Actual.Text}}\nExpected {{.Data}}", fmt.Sprintf("%d with %q", code, phrases))
}

// Request is how a write is sent.
type Request struct {
	Context context.Context
	User    string
	DryRun  []string
}

// Option changes a Request.
type Option func(*Request)

// As sends a write as a user.
func As(name string) Option { return func(r *Request) { r.User = name } }

// Within ties a write to a client's context.
func Within(ctx context.Context) Option { return func(r *Request) { r.Context = ctx } }

// DryRun makes a write a dry run.
func DryRun(r *Request) { r.DryRun = []string{metav1.DryRunAll} }

func newRequest(reply *Reply, options []Option) Request {
	r := Request{Context: context.Background(), User: "admin"}
	for _, option := range options {
		option(&r)
	}
	r.Context = request.WithUser(request.WithNamespace(r.Context, v1alpha1.DefaultNamespace), &user.DefaultInfo{Name: r.User})
	r.Context = warning.WithWarningRecorder(r.Context, reply)
	return r
}

func resourceOf(object v1alpha1.Object) string {
	switch object.(type) {
	case *v1alpha1.APIScheme:
		return v1alpha1.APISchemes
	case *v1alpha1.Lockdown:
		return v1alpha1.Lockdowns
	}
	return v1alpha1.PublishingStrategies
}

// REST returns the storage for an object's kind.
func (r *Replica) REST(object v1alpha1.Object) *commit.REST {
	storage, _ := r.Registry.Storage[resourceOf(object)].(*commit.REST)
	return storage
}

// Apply creates the object, or replaces its spec, labels and annotations.
func (r *Replica) Apply(object v1alpha1.Object, options ...Option) (reply Reply) {
	sent := newRequest(&reply, options)
	stored, _, err := r.REST(object).Update(sent.Context, object.GetName(), rest.DefaultUpdatedObjectInfo(nil,
		func(_ context.Context, _, old runtime.Object) (runtime.Object, error) {
			updated, current := commit.As[v1alpha1.Object](object.DeepCopyObject()), commit.As[v1alpha1.Object](old)
			updated.SetNamespace(v1alpha1.DefaultNamespace)
			updated.SetUID(current.GetUID())
			return updated, nil
		}), nil, nil, true, &metav1.UpdateOptions{DryRun: sent.DryRun})
	reply.Object, _ = stored.(v1alpha1.Object)
	reply.Err = err
	return reply
}

// Delete deletes the object of that kind and name.
func (r *Replica) Delete(object v1alpha1.Object, options ...Option) (reply Reply) {
	sent := newRequest(&reply, options)
	_, _, reply.Err = r.REST(object).Delete(sent.Context, object.GetName(), rest.ValidateAllObjectFunc, &metav1.DeleteOptions{DryRun: sent.DryRun})
	return reply
}

// Get reads the stored object of that kind and name.
func (r *Replica) Get(object v1alpha1.Object) (v1alpha1.Object, error) {
	stored, err := r.REST(object).Get(newRequest(&Reply{}, nil).Context, object.GetName(), &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return commit.As[v1alpha1.Object](stored), nil
}

// History reads the object's history subresource.
func (r *Replica) History(object v1alpha1.Object) ([]v1alpha1.HistoryEntry, error) {
	getter, _ := r.Registry.Storage[resourceOf(object)+"/history"].(rest.Getter)
	stored, err := getter.Get(newRequest(&Reply{}, nil).Context, object.GetName(), &metav1.GetOptions{})
	if history, ok := stored.(*v1alpha1.History); ok {
		return history.Entries, nil
	}
	return nil, err
}

// Strategy returns the usual PublishingStrategy. An empty scope leaves the API alone.
func Strategy(api v1alpha1.Listening, ingresses ...v1alpha1.ApplicationIngress) *v1alpha1.PublishingStrategy {
	return &v1alpha1.PublishingStrategy{
		ObjectMeta: metav1.ObjectMeta{Name: "publishingstrategy"},
		Spec:       v1alpha1.PublishingStrategySpec{DefaultAPIServerIngress: v1alpha1.DefaultAPIServerIngress{Listening: api}, ApplicationIngress: ingresses},
	}
}

// Restricted returns the usual PublishingStrategy, with an API that is public for the ranges only.
func Restricted(ranges ...string) *v1alpha1.PublishingStrategy {
	strategy := Strategy(v1alpha1.External)
	strategy.Spec.DefaultAPIServerIngress.AllowedCIDRBlocks = &ranges
	return strategy
}

// DefaultRouter returns the default ingress with a scope.
func DefaultRouter(scope v1alpha1.Listening) v1alpha1.ApplicationIngress {
	return v1alpha1.ApplicationIngress{Default: new(true), DNSName: "apps." + Domain, Listening: scope}
}

// Scheme returns the usual APIScheme, with the given DNS label. It is disabled if there are no ranges.
func Scheme(label string, ranges ...string) *v1alpha1.APIScheme {
	return &v1alpha1.APIScheme{
		ObjectMeta: metav1.ObjectMeta{Name: "rh-api"},
		Spec:       v1alpha1.APISchemeSpec{ManagementAPIServerIngress: v1alpha1.ManagementAPIServerIngress{Enabled: len(ranges) > 0, DNSName: label, AllowedCIDRBlocks: ranges}},
	}
}

// Lockdown returns one of that name.
func Lockdown(name string) *v1alpha1.Lockdown {
	return &v1alpha1.Lockdown{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.LockdownSpec{Reason: "leaked kubeconfig"}}
}

// Annotated sets one annotation on an object, and returns the object.
func Annotated[T v1alpha1.Object](object T, name, value string) T {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[name] = value
	object.SetAnnotations(annotations)
	return object
}

// Responder is the user whom ResponderMayNotExpose refuses.
const Responder = "sre"

// ResponderMayNotExpose gives everyone else the verb expose.
var ResponderMayNotExpose = authorizer.AuthorizerFunc(func(_ context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
	if asked.GetUser().GetName() != Responder && asked.GetVerb() == v1alpha1.VerbExpose {
		return authorizer.DecisionAllow, "", nil
	}
	return authorizer.DecisionNoOpinion, "", nil
})
