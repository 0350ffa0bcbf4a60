package operators

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SetDown stops these stand-ins, as when their pods are gone, and starts again any others that were down.
func (o *Operators) SetDown(down StandIns) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.down.Store(uint64(down))
	o.managers = o.newManagers()
	for _, c := range o.managers {
		c.timer = time.Now()
	}
}

func (o *Operators) isDown(standIn StandIns) bool { return StandIns(o.down.Load()).Has(standIn) }

func (o *Operators) runs(standIn StandIns) bool {
	return !o.options.Without.Has(standIn) && !o.isDown(standIn)
}

// StallWatch keeps other people's changes of a kind from every stand-in for a while. It needs Options.CacheLag.
func (o *Operators) StallWatch(kind string, duration time.Duration) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.ContainsFunc(o.managers, func(c *manager) bool { return c.cache != nil && c.cache.holds(kind) }) {
		return fmt.Errorf("no stand-in has a cache of the kind %q: check the name, and set CacheLag", kind)
	}
	o.stalls[kind] = time.Now().Add(duration)
	return nil
}

// Admit gives the host's answer to the creation or update of an object, as far as the stand-ins' webhooks
// decide it. The machine set's operator serves one that fails closed.
func (o *Operators) Admit(kind schema.GroupKind) error {
	if kind != MachineSetKind.GroupKind() || !o.isDown(MachineSetOperator) {
		return nil
	}
	return apierrors.NewInternalError(errors.New(`failed calling webhook "controlplanemachineset.machine.openshift.io": ` +
		`no endpoints available for service "control-plane-machine-set-operator"`))
}
