package ingress

import (
	"encoding/json"
	"maps"
	"reflect"

	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// memory is what the ledger keeps for a router: one JSON object, with a key for each of its parts.
type memory struct {
	// dropped are the fields that the entry had and no longer has, until they are cleared.
	dropped router.Fields
	others  others
	cloud   confirmed
	// public are the balancers that a Rescoped goal has given up, until the cloud shows that they are gone.
	public   []publicBalancer
	backends map[string]router.Memory
}

// of returns a backend's part.
func (m *memory) of(backend router.Backend) router.Memory {
	key, empty := backend.NewMemory()
	if m.backends == nil {
		m.backends = map[string]router.Memory{}
	}
	if m.backends[key] == nil {
		m.backends[key] = empty
	}
	return m.backends[key]
}

// parts holds a pointer to each part, by its key.
func (m *memory) parts() map[string]any {
	parts := map[string]any{"dropped": &m.dropped, "others": &m.others, "cloud": &m.cloud, "public": &m.public}
	for _, backend := range backends {
		key, _ := backend.NewMemory()
		parts[key] = m.of(backend)
	}
	return parts
}

func (m *memory) MarshalJSON() ([]byte, error) {
	parts := m.parts()
	maps.DeleteFunc(parts, func(_ string, part any) bool { return reflect.ValueOf(part).Elem().IsZero() })
	return json.Marshal(parts)
}

func (m *memory) UnmarshalJSON(data []byte) error {
	var stored map[string]json.RawMessage
	err := json.Unmarshal(data, &stored)
	for key, part := range m.parts() {
		if raw, has := stored[key]; has && err == nil {
			err = json.Unmarshal(raw, part)
		}
	}
	return err
}

// Note remembers the fields that a write drops from an entry. They are to be cleared, but the stored
// spec will not tell them from those that it never had. If the write is not stored, the note does no harm:
// the old entry still gives those fields.
func (planner) Note(request publish.Request[router.Goal, memory]) {
	request.Memory.others.note(request)
	dropped, goal := &request.Memory.dropped, &request.Goal
	switch {
	case !request.Dirty:
		*dropped = router.Fields{}
	case request.Was == nil:
		*dropped = dropped.Without(router.Named(goal))
	}
	if goal.Intent == router.Published {
		*dropped = dropped.Union(router.Named(request.Was).Without(router.Named(goal)))
	}
}
