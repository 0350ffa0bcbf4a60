package migrate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// checkDisplaced guards the server's storage while the old CRDs have the API, since their objects are about to displace its own.
// They are usually the same, but not if the APIService was deleted after a migration and the CRDs were put back.
func (j *Job) checkDisplaced(ctx context.Context) error {
	if switched, err := j.switched(ctx); err != nil || switched {
		return err
	}
	holds, err1 := j.displacedHolds(ctx)
	work, err2 := j.dirtyWork(ctx)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return j.refuseUnlessForced(append(holds, work...))
}

// displacedHolds leaves out an object that is only the imported copy of an old one.
func (j *Job) displacedHolds(ctx context.Context) (reasons []string, err error) {
	held, _, err := j.stored(ctx)
	maps.DeleteFunc(held, func(_ id, object v1alpha1.Object) bool { return v1alpha1.HoldReason(object) == "" })
	if err != nil || len(held) == 0 {
		return nil, err
	}
	raw, err := j.readOld(ctx, j.kinds, servedVersion)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	old, _ := j.decode(raw)
	for _, key := range sortedIDs(held) {
		if !sameDeclaration(held[key], old[key]) {
			reasons = append(reasons, fmt.Sprintf("the server's %s is on hold (%q), and would give way to what the old CRDs have: "+
				"compare that with its storedobject, and make it as private", key, v1alpha1.HoldReason(held[key])))
		}
	}
	return reasons, nil
}

// saveDisplaced keeps each stored object that is about to be dropped or overwritten.
// Its key depends on what it says, so a repeated run adds nothing, and a later one replaces nothing.
func (j *Job) saveDisplaced(ctx context.Context, verdicts []verdict, stored map[id]v1alpha1.Object) error {
	for _, v := range verdicts {
		if stored[v.key] == nil || sameDeclaration(stored[v.key], v.object) {
			continue
		}
		said, err := declarationOf(stored[v.key])
		if err != nil {
			return err
		}
		file := fmt.Sprintf("stored_%.230s_%.4x", string(v.key), sha256.Sum256([]byte(said)))
		if _, kept := j.record.files[file]; kept {
			continue
		}
		object := clone(stored[v.key])
		object.GetObjectKind().SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(j.kindOf(v.key).Names().Kind))
		object.SetResourceVersion("")
		object.SetManagedFields(nil)
		if err := j.record.keep(file, object); err != nil {
			return err
		}
		if err := j.saveFiles(ctx, fmt.Sprintf("the server's %s under the key %s", v.key, file)); err != nil {
			return err
		}
	}
	return nil
}
