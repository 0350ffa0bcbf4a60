package memcluster

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// query selects objects for a list or a watch.
type query struct {
	target
	labels labels.Selector
	fields fields.Selector
	// version is the requested resourceVersion, or 0 for the latest.
	version uint64
	exact   bool
}

func (c *Cluster) queryOf(list client.ObjectList, opts []client.ListOption) (q query, err error) {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	if q.target, err = c.targetOf(list, client.ObjectKey{Namespace: options.Namespace}); err != nil {
		return q, err
	}
	raw := options.AsListOptions()
	if q.labels = options.LabelSelector; q.labels == nil {
		if q.labels, err = labels.Parse(raw.LabelSelector); err != nil {
			return q, apierrors.NewBadRequest(err.Error())
		}
	}
	if q.fields, err = fields.ParseAndTransformSelector(raw.FieldSelector, q.checkField); err != nil {
		return q, apierrors.NewBadRequest(err.Error())
	}
	if raw.ResourceVersion == "" {
		return q, nil
	}
	if q.version, err = strconv.ParseUint(raw.ResourceVersion, 10, 64); err != nil {
		return q, apierrors.NewBadRequest("invalid resourceVersion: " + err.Error())
	}
	if q.version > c.Version() {
		return q, apierrors.NewTimeoutError("Too large resource version", 1)
	}
	q.exact = q.version > 0 && raw.ResourceVersionMatch == metav1.ResourceVersionMatchExact
	return q, nil
}

func (t target) checkField(name, value string) (string, string, error) {
	ofEvent := name == "reason" || name == "type" || strings.HasPrefix(name, "involvedObject.")
	if name == "metadata.name" || name == "metadata.namespace" || (t.kind.Kind == "Event" && ofEvent) {
		return name, value, nil
	}
	return "", "", fmt.Errorf("field label not supported: %s", name)
}

func (q query) matches(r *revision) bool {
	return r != nil && (q.key.Namespace == "" || q.key.Namespace == r.GetNamespace()) &&
		(q.labels.Empty() || q.labels.Matches(labels.Set(r.GetLabels()))) && q.fields.Matches(fieldsOf(r.Object))
}

// fieldsOf lets a field selector read raw JSON.
type fieldsOf map[string]any

func (f fieldsOf) Has(name string) bool { return f.Get(name) != "" }

func (f fieldsOf) Get(name string) string {
	value, _, _ := unstructured.NestedString(f, strings.Split(name, ".")...)
	return value
}

// List implements client.Reader. It ignores a limit and returns everything, as a server may.
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	q, err := c.cluster.queryOf(list, opts)
	if err != nil {
		return err
	}
	var found []*revision
	err = c.call(ctx, "List", q.target, false, func() error {
		if !q.exact {
			q.version = c.cluster.version()
		}
		found = c.cluster.snapshot(q, q.version)
		return nil
	})
	if err != nil {
		return err
	}
	items := make([]runtime.Object, len(found))
	for i, r := range found {
		if items[i], err = r.itemFor(list); err != nil {
			return err
		}
	}
	list.SetResourceVersion(strconv.FormatUint(q.version, 10))
	return meta.SetList(list, items)
}

// itemFor returns a copy of the revision with the type of the list's items.
func (r *revision) itemFor(list client.ObjectList) (runtime.Object, error) {
	items, err := meta.GetItemsPtr(list)
	if err != nil {
		return nil, err
	}
	item, ok := reflect.New(reflect.TypeOf(items).Elem().Elem()).Interface().(runtime.Object)
	if !ok {
		return nil, unsupported(fmt.Sprintf("the items of %T", list))
	}
	return item, r.decodeInto(item)
}
