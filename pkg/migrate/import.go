package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cloud/platforms"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

// compareTimeout bounds the read of one object's endpoints. The cloud may be out of this machine's reach.
const compareTimeout = 30 * time.Second

// importOld makes the server's storage a copy of the old objects, for as long as those are the ones that clients see.
func (j *Job) importOld(ctx context.Context) error {
	if switched, err := j.switched(ctx); err != nil || switched {
		return err
	}
	old, err1 := j.readOld(ctx, j.kinds, servedVersion)
	stored, _, err2 := j.stored(ctx)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	j.record.Seen, j.record.SetAside = declarations{}, map[id]string{}
	objects, leftOut := j.decode(old)
	for _, key := range sortedIDs(leftOut) {
		j.setAside(key, leftOut[key])
	}
	verdicts := j.judge(ctx, objects, nil)
	if err := j.saveOld(ctx, old, objects); err != nil {
		return err
	}
	for _, key := range sortedIDs(stored) {
		if !slices.ContainsFunc(verdicts, func(v verdict) bool { return v.key == key }) {
			verdicts = slices.Insert(verdicts, 0, verdict{key: key})
		}
	}
	return j.carryOut(ctx, verdicts, stored)
}

func (j *Job) saveOld(ctx context.Context, old oldObjects, objects map[id]v1alpha1.Object) error {
	seen, err := declarationsOf(objects)
	maps.Copy(j.record.Seen, seen)
	for key, object := range old {
		err = errors.Join(err, j.record.keep(string(key), portable(object).Object))
	}
	if err != nil {
		return err
	}
	return j.save(ctx, fmt.Sprintf("%d old object(s)", len(old)))
}

// importLate brings over the writes that the old CRDs took between the import and the switch.
func (j *Job) importLate(ctx context.Context) error {
	hidden, err := j.hiddenKinds(ctx)
	if err != nil || j.DryRun || len(hidden) == 0 {
		return err
	}
	old, err := j.readOld(ctx, hidden, temporaryVersion)
	if err != nil {
		return err
	}
	objects, _ := j.decode(old)
	now, err := declarationsOf(objects)
	if err != nil {
		return err
	}
	seen := declarations{}
	maps.Copy(seen, j.record.Seen)
	late := slices.DeleteFunc(union(now, seen), func(key id) bool { return !j.isOneOf(key, hidden) || now[key] == seen[key] })
	if len(late) == 0 {
		j.say("nothing was written")
		return nil
	}
	if err := j.locked(ctx, func(ctx context.Context) error { return j.mergeLate(ctx, late, objects, now) }); err != nil {
		return err
	}
	maps.DeleteFunc(seen, func(key id, _ declaration) bool { return slices.Contains(late, key) })
	j.record.Seen = seen
	return j.saveOld(ctx, old, objects)
}

func union(a, b declarations) []id {
	both := declarations{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return sortedIDs(both)
}

func (j *Job) mergeLate(ctx context.Context, late []id, old map[id]v1alpha1.Object, earlier declarations) error {
	stored, _, err := j.stored(ctx)
	if err != nil {
		return err
	}
	later, err := declarationsOf(stored)
	if err != nil {
		return err
	}
	var removals []verdict
	changed, untouched := map[id]v1alpha1.Object{}, maps.Clone(stored)
	for _, key := range late {
		base := j.record.Seen[key]
		if _, wasSetAside := j.record.SetAside[key]; wasSetAside && stored[key] == nil {
			base = ""
		}
		delete(j.record.SetAside, key)
		wanted, err := merge(base, earlier[key], later[key])
		switch {
		case err != nil || wanted == later[key]:
		case wanted == "":
			removals = append(removals, verdict{key: key})
			delete(untouched, key)
		default:
			changed[key], err = j.kindOf(key).with(cmp.Or(stored[key], old[key]), wanted)
			delete(untouched, key)
		}
		if err != nil {
			return fmt.Errorf("merge the writes to %s: %w", key, err)
		}
	}
	return j.carryOut(ctx, append(removals, j.judge(ctx, changed, untouched)...), stored)
}

// verdict is an object as it is to be stored. Without one, the stored copy is to go.
type verdict struct {
	key     id
	object  v1alpha1.Object
	remarks []string
}

// judge sets aside the objects that the server would refuse, and pauses those that it would act on.
// The settled objects' claims stand, and after them the older object's.
func (j *Job) judge(ctx context.Context, objects, settled map[id]v1alpha1.Object) []verdict {
	connections := &cloud.Connections{Client: j.client, Namespace: j.Namespace, Platforms: platforms.All()}
	families := endpoint.Families(j.client, j.facts, connections.For(j.facts))
	holders := map[publish.Key]id{}
	for key, object := range settled {
		_, _ = j.admit(ctx, key, object, holders) // One that is not admitted claims nothing.
	}
	oldestFirst := sortedIDs(objects)
	slices.SortStableFunc(oldestFirst, func(a, b id) int {
		return objects[a].GetCreationTimestamp().Compare(objects[b].GetCreationTimestamp().Time)
	})
	var verdicts []verdict
	for _, key := range oldestFirst {
		claims, err := j.admit(ctx, key, objects[key], holders)
		if err != nil {
			j.setAside(key, err.Error())
			continue
		}
		verdicts = append(verdicts, j.compare(ctx, key, clone(objects[key]), claims, families))
	}
	return verdicts
}

// admit applies the server's rules for a new object, and enters its claims in holders.
func (j *Job) admit(ctx context.Context, key id, object v1alpha1.Object, holders map[publish.Key]id) (commit.Claims, error) {
	k := j.kindOf(key)
	if object.GetNamespace() != j.Namespace {
		return commit.Claims{}, fmt.Errorf("it is in the namespace %s, and the server accepts objects only in %s",
			object.GetNamespace(), j.Namespace)
	}
	if err := errors.Join(k.Validate(ctx, object).ToAggregate(), k.store.CheckSize(object)); err != nil {
		return commit.Claims{}, err
	}
	claims, err := k.Claims(object, j.facts, time.Now())
	if err != nil {
		return claims, err
	}
	firm := slices.DeleteFunc(slices.Clone(claims.Endpoints), func(claim publish.Claim) bool { return claim.Yields })
	for _, claim := range firm {
		if holder, taken := holders[claim.Key]; taken {
			return claims, fmt.Errorf("%s is already claimed by %s", claim.Key, holder)
		}
	}
	for _, claim := range firm {
		holders[claim.Key] = key
	}
	return claims, nil
}

func (j *Job) compare(
	ctx context.Context, key id, object v1alpha1.Object, claims commit.Claims, families map[string]publish.Family,
) verdict {
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	differences, warnings := publish.Compare(ctx, families, claims.Endpoints)
	if len(differences) > 0 {
		pause(object)
	}
	if j.kindOf(key).lagsBehindLastApply(object) {
		warnings = append(warnings, "its spec differs from the manifest last applied, so the next apply will change it")
	}
	for _, warning := range slices.Concat(claims.Warnings, warnings) {
		differences = append(differences, "notice: "+warning)
	}
	return verdict{key: key, object: object, remarks: differences}
}

func (j *Job) setAside(key id, why string) {
	if j.record.SetAside == nil {
		j.record.SetAside = map[id]string{}
	}
	j.record.SetAside[key] = why
	j.say("set aside %s: %s", key, why)
}

func (j *Job) carryOut(ctx context.Context, verdicts []verdict, stored map[id]v1alpha1.Object) error {
	if err := j.saveDisplaced(ctx, verdicts, stored); err != nil {
		return err
	}
	for _, v := range verdicts {
		what := "import " + v.key.String()
		switch {
		case v.object == nil:
			what = fmt.Sprintf("drop the server's copy of %s, which changes no endpoint", v.key)
		case v1alpha1.IsPaused(v.object):
			what += ", paused"
		}
		current := stored[v.key]
		if v.object != nil && sameDeclaration(current, v.object) && v1alpha1.IsPaused(current) == v1alpha1.IsPaused(v.object) {
			j.say("already done: %s", what)
		} else if err := j.act(what, func() error { return j.put(ctx, v.key, v.object) }); err != nil {
			return err
		}
		for _, remark := range v.remarks {
			j.say("  %s", remark)
		}
	}
	return nil
}
