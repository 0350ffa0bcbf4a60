package backing

import (
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

const (
	// MaxPayload is the size, in bytes of JSON, of the largest object that can be created.
	MaxPayload = 256 << 10
	// maxUpdatedPayload leaves a full object room to be closed, and to say so in status.
	// Escaped as a JSON string, it still fits etcd's limit.
	maxUpdatedPayload = 2 * MaxPayload
)

// CheckSize returns the error that creating obj would give, if any. It is a 413 if the object is too large.
func (s *Store) CheckSize(obj runtime.Object) error {
	_, err := s.encode(obj, MaxPayload)
	return err
}

// CheckReadable returns the error that updating an object to obj would give, if any.
// It is a 400 if the object could not be read back.
func (s *Store) CheckReadable(obj runtime.Object) error {
	_, err := s.encode(obj, maxUpdatedPayload)
	return err
}

// content is what a backing object holds of a public one.
type content struct {
	format  int32
	payload string
	labels  map[string]string
}

func (s *Store) encode(obj runtime.Object, limit int) (content, error) {
	obj = obj.DeepCopyObject()
	if err := s.versioner.PrepareObjectForStorage(obj); err != nil {
		return content{}, err
	}
	data, err := runtime.Encode(s.codec, obj)
	if err != nil {
		return content{}, fmt.Errorf("encode %s: %w", s.resource, err)
	}
	payload := strings.TrimSpace(string(data))
	if len(payload) > limit {
		return content{}, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
			"the object takes %d bytes and the limit is %d: shorten its annotations or its lists", len(payload), limit))
	}
	// Not all that decodes survives encoding: a time is written in UTC, where its year may have five digits.
	if _, _, err := s.codec.Decode(data, nil, s.newFunc()); err != nil {
		return content{}, apierrors.NewBadRequest(fmt.Sprintf("the object could not be read back once stored: %.200s", err))
	}
	metadata, err := meta.Accessor(obj)
	if err != nil {
		return content{}, err
	}
	return content{format: formatOf(obj), payload: payload, labels: metadata.GetLabels()}, nil
}

// fill puts the content into a backing object, and reports whether that calls for a write.
// Labels that a restore has added do not.
func (s *Store) fill(stored *storagev1.StoredObject, id types.NamespacedName, c content) (changed bool) {
	// Mirrored labels stay until Unmirror: a replica of the first release may still be running,
	// and its watches select on them.
	own := labels.Set{labelResource: s.resource.Resource, labelNamespace: id.Namespace}
	wanted := labels.Merge(mirroredLabels(stored, c.labels), own)
	changed = stored.Payload != c.payload || !labels.SelectorFromValidatedSet(wanted).Matches(labels.Set(stored.Labels))
	stored.Format, stored.Payload, stored.Labels = c.format, c.payload, wanted
	return changed
}

// decode returns the public object. Any error means that the backing object must be left as it is.
func (s *Store) decode(stored *storagev1.StoredObject) (runtime.Object, error) {
	if stored.Format > newestFormat {
		return nil, newerFormatError(stored)
	}
	if stored.Format < 1 {
		return nil, damagedError(stored, "it states no format")
	}
	// A copy kept under another name would otherwise be listed as a twin of the original.
	if name, ok := stored.Annotations[annotationName]; ok && name != s.identify(stored).Name {
		return nil, damagedError(stored, fmt.Sprintf("it is a copy of the one for %q", name))
	}
	into := s.newFunc()
	obj, _, err := s.codec.Decode([]byte(stored.Payload), nil, into)
	if err != nil {
		obj, _, err = s.codec.Decode([]byte(clampTimes(stored.Payload)), nil, s.newFunc())
	}
	if err != nil {
		return nil, damagedError(stored, fmt.Sprintf("%.200s", err))
	}
	metadata, err := meta.Accessor(obj)
	if err != nil || reflect.TypeOf(obj) != reflect.TypeOf(into) {
		return nil, damagedError(stored, "it holds another kind")
	}
	// The codec accepts "" and "{}", which would pass for an object that claims nothing.
	if metadata.GetName() == "" {
		return nil, damagedError(stored, "it holds no named object")
	}
	metadata.SetResourceVersion(stored.ResourceVersion)
	renamePluginManager(metadata.GetManagedFields())
	return obj, nil
}

// decodeInto sets out, unless it is nil, to the public object.
func (s *Store) decodeInto(stored *storagev1.StoredObject, out runtime.Object) error {
	if out == nil {
		return nil
	}
	obj, err := s.decode(stored)
	if err != nil {
		return err
	}
	return assign(out, obj)
}

func assign(out, obj runtime.Object) error {
	target, err := conversion.EnforcePtr(out)
	if err != nil {
		return err
	}
	if reflect.TypeOf(out) != reflect.TypeOf(obj) {
		return fmt.Errorf("cannot return a %T in a %T", obj, out)
	}
	target.Set(reflect.ValueOf(obj).Elem())
	return nil
}
