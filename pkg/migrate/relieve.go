package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// relieveServer empties the server's storage, so that it has nothing to act on when the old operator starts.
func (j *Job) relieveServer(ctx context.Context) error {
	if j.record.Returned != nil {
		j.letSwitchSpread(ctx)
	}
	return j.locked(ctx, inOrder(j.copyLate, j.emptyStorage, j.dropWork, j.letGo))
}

// copyLate brings over the writes that the server took between the copy and the switch.
func (j *Job) copyLate(ctx context.Context) error {
	if j.record.Returned == nil || j.DryRun {
		return nil
	}
	if err := j.recheck(ctx); err != nil {
		return err
	}
	objects, earlier, err1 := j.current(ctx)
	old, err2 := j.readOld(ctx, j.kinds, frontDoor)
	live, _ := j.decode(old)
	later, err3 := intentsOf(live)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	for _, key := range union(j.record.Returned, earlier) {
		wanted, err := merge(j.record.Returned[key], earlier[key], later[key])
		switch {
		case err != nil || wanted == later[key]:
		case wanted == "":
			err = j.putOld(ctx, key, nil, old[key], frontDoor)
		default:
			if objects[key], err = j.kindOf(key).with(cmp.Or(live[key], objects[key]), wanted); err == nil {
				err = j.putOld(ctx, key, objects[key], old[key], frontDoor)
			}
		}
		if err != nil {
			return fmt.Errorf("merge the writes to %s: %w", key, err)
		}
	}
	// From here on, an object that is missing from the storage is no longer a late delete.
	j.record.Returned = nil
	return j.save(ctx, "the result")
}

// recheck stops for work that a write has begun since the first check. The server goes on with it, API or not.
func (j *Job) recheck(ctx context.Context) error {
	if j.Force {
		return nil
	}
	obstacles, err := j.unfinished(ctx)
	if err != nil {
		return err
	}
	if err := j.overrule(obstacles); err != nil {
		return fmt.Errorf("a write came in meanwhile, so run this again shortly: %w", err)
	}
	return nil
}

func (j *Job) emptyStorage(ctx context.Context) error {
	objects, _, err := j.stored(ctx)
	if err != nil {
		return err
	}
	var removals []verdict
	for _, key := range sortedIDs(objects) {
		removals = append(removals, verdict{key: key})
	}
	return j.carryOut(ctx, removals, objects)
}
