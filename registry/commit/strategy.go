package commit

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// Base is the part of a registry strategy that both kinds share. T is the kind, and S its spec.
type Base[T v1alpha1.Object, S any] struct {
	runtime.ObjectTyper
	// Spec gives access to an object's spec.
	Spec func(T) *S
	// Check and Advise serve for creates and updates alike.
	Check  func(context.Context, T) field.ErrorList
	Advise func(T) []string
}

// NamespaceScoped implements rest.RESTCreateStrategy.
func (Base[T, S]) NamespaceScoped() bool { return true }

// GenerateName implements rest.RESTCreateStrategy.
func (Base[T, S]) GenerateName(base string) string {
	return names.SimpleNameGenerator.GenerateName(base)
}

// Canonicalize does nothing: a spec is stored as typed, or Hive would patch it for ever.
func (Base[T, S]) Canonicalize(runtime.Object) {}

// AllowCreateOnUpdate implements rest.RESTUpdateStrategy.
func (Base[T, S]) AllowCreateOnUpdate(context.Context) bool { return false }

// AllowUnconditionalUpdate implements rest.RESTUpdateStrategy.
func (Base[T, S]) AllowUnconditionalUpdate(context.Context) bool { return true }

// GetResetFields implements rest.ResetFieldsStrategy.
func (Base[T, S]) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return resetFields("status")
}

// CopySpec implements Kind.
func (b Base[T, S]) CopySpec(to, from runtime.Object) { *b.Spec(As[T](to)) = *b.Spec(As[T](from)) }

// PrepareForCreate drops any status that came with an exported object.
func (Base[T, S]) PrepareForCreate(_ context.Context, obj runtime.Object) {
	object := As[T](obj)
	object.SetGeneration(1)
	setStatus(object, v1alpha1.Observation{}, nil)
	stripLegacyFinalizer(object)
}

// PrepareForUpdate keeps the stored status, and counts changes to the spec.
func (b Base[T, S]) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	object, earlier := As[T](obj), As[T](old)
	setStatus(object, *earlier.Observed().DeepCopy(), earlier.GetConditions())
	stripLegacyFinalizer(object)
	keepIncidentFields(object, earlier)
	if !sameJSON(b.Spec(object), b.Spec(earlier)) {
		object.SetGeneration(earlier.GetGeneration() + 1)
	}
}

// Validate implements rest.RESTCreateStrategy.
func (b Base[T, S]) Validate(ctx context.Context, obj runtime.Object) field.ErrorList {
	return b.Check(ctx, As[T](obj))
}

// ValidateUpdate lets an object that is being deleted lose its finalizers, however invalid it was before.
func (b Base[T, S]) ValidateUpdate(ctx context.Context, obj, old runtime.Object) field.ErrorList {
	object, earlier := As[T](obj), As[T](old)
	unchanged := object.GetGeneration() == earlier.GetGeneration() && maps.Equal(object.GetAnnotations(), earlier.GetAnnotations())
	if object.GetDeletionTimestamp() != nil && unchanged {
		return nil
	}
	return b.Validate(ctx, obj)
}

// WarningsOnCreate implements rest.RESTCreateStrategy.
func (b Base[T, S]) WarningsOnCreate(_ context.Context, obj runtime.Object) []string {
	return b.Advise(As[T](obj))
}

// WarningsOnUpdate implements rest.RESTUpdateStrategy.
func (b Base[T, S]) WarningsOnUpdate(ctx context.Context, obj, _ runtime.Object) []string {
	return b.WarningsOnCreate(ctx, obj)
}

func stripLegacyFinalizer(object metav1.Object) {
	object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), func(name string) bool {
		return name == v1alpha1.LegacyFinalizer
	}))
}

func resetFields(paths ...string) map[fieldpath.APIVersion]*fieldpath.Set {
	set := fieldpath.NewSet()
	for _, path := range paths {
		set.Insert(fieldpath.MakePathOrDie(path))
	}
	return map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(v1alpha1.SchemeGroupVersion.String()): set}
}

const maxConditions = 16

// statusStrategy lets clients keep conditions of their own. The rest of status
// is the server's word, on which the guards rely, so a client's version is dropped.
type statusStrategy struct{ Kind }

func (statusStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return resetFields("spec", "metadata")
}

func (s statusStrategy) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	object, earlier := As[v1alpha1.Object](obj), As[v1alpha1.Object](old)
	s.CopySpec(object, earlier)
	metav1.ResetObjectMetaForStatus(object, earlier)
	if lockdown, ok := object.(*v1alpha1.Lockdown); ok {
		lockdown.Status.User = As[*v1alpha1.Lockdown](old).Status.User
	}
	conditions := slices.DeleteFunc(earlier.GetConditions(), func(c metav1.Condition) bool {
		return !slices.Contains(ownConditions, c.Type)
	})
	for _, condition := range object.GetConditions() {
		if !slices.Contains(ownConditions, condition.Type) {
			meta.SetStatusCondition(&conditions, condition)
		}
	}
	setStatus(object, *earlier.Observed().DeepCopy(), conditions)
}

func (statusStrategy) ValidateUpdate(_ context.Context, obj, _ runtime.Object) field.ErrorList {
	if count := len(As[v1alpha1.Object](obj).GetConditions()); count > maxConditions {
		return field.ErrorList{field.TooMany(field.NewPath("status", "conditions"), count, maxConditions)}
	}
	return nil
}

func (statusStrategy) WarningsOnUpdate(context.Context, runtime.Object, runtime.Object) []string {
	return nil
}
