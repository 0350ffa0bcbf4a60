package gcpsim

import (
	"cmp"
	"net/http"
)

const reserving = "RESERVING"

func getAddress(r *request, at ref) (any, *apiError) {
	a, failure := lookUp(r.cluster.addresses, at)
	if failure != nil {
		return nil, failure
	}
	shown := *a
	for _, rule := range r.cluster.rulesAt(a.Address) {
		shown.Users = append(shown.Users, rule.SelfLink)
	}
	switch {
	case a.Address == "":
		shown.Status = reserving
	case len(shown.Users) > 0:
		shown.Status = "IN_USE"
	default:
		shown.Status = "RESERVED"
	}
	return shown, nil
}

// insertAddress shows the address at once, as RESERVING. It has no IP until the operation is done.
func insertAddress(r *request, at ref) (any, *apiError) {
	c := r.cluster
	return r.start("insert", at, func() (work, *apiError) {
		var asked address
		if failure := cmp.Or(r.decode(&asked), checkName(at.name), c.checkAddress(at, &asked)); failure != nil {
			return work{}, failure
		}
		a := &address{
			meta: c.newMeta("address", at, asked.Description), labelSet: newLabelSet(nil), IPVersion: asked.IPVersion,
			AddressType: cmp.Or(asked.AddressType, external), NetworkTier: cmp.Or(asked.NetworkTier, premium),
		}
		c.addresses[at] = a
		land := func() *apiError {
			if a.Address = asked.Address; a.Address == "" {
				a.Address = c.newIP(a.AddressType)
			}
			return nil
		}
		return work{targetID: a.ID, land: land, abandon: func() { delete(c.addresses, at) }}, nil
	})
}

// checkAddress lets a caller choose an IP only to keep one that a rule holds as ephemeral.
func (c *Cluster) checkAddress(at ref, asked *address) *apiError {
	if c.addresses[at] != nil {
		return alreadyExists(at)
	}
	if ip := asked.Address; ip != "" && (c.addressAt(ip) != nil || len(c.rulesAt(ip)) == 0) {
		return invalid("resource.address", ip, "Specified IP address is not allocated to the project, or is already reserved")
	}
	return nil
}

func deleteAddress(r *request, at ref) (any, *apiError) {
	c := r.cluster
	return r.start("delete", at, func() (work, *apiError) {
		a, failure := lookUp(c.addresses, at)
		if failure != nil {
			return work{}, failure
		}
		land := func() *apiError {
			failure := c.checkUnused(a)
			if failure == nil {
				delete(c.addresses, at)
			}
			return failure
		}
		return work{targetID: a.ID, land: land}, c.checkUnused(a)
	})
}

func (c *Cluster) checkUnused(a *address) *apiError {
	if users := c.rulesAt(a.Address); len(users) > 0 && !c.options.ReleasesAddressInUse {
		return newError(http.StatusBadRequest, "resourceInUseByAnotherResource", "The address resource '%s' is already being used by '%s'", a.at, users[0].at)
	}
	return nil
}
