package operators

import "time"

const (
	minBackoff = 5 * time.Second
	maxBackoff = 5 * time.Minute
)

// attempt is a controller's memory of its last cloud call for an object.
type attempt struct {
	// input describes what the controller acted on. It acts again when that changes, or at again.
	input   string
	again   time.Time
	backoff time.Duration
}

func (a *attempt) due(input string, now time.Time) bool {
	return a.input != input || (!a.again.IsZero() && !now.Before(a.again))
}

// record notes an outcome. A failure is retried with a growing delay.
func (a *attempt) record(input string, now time.Time, err error) {
	if err == nil {
		*a = attempt{input: input}
		return
	}
	backoff := min(max(2*a.backoff, minBackoff), maxBackoff)
	*a = attempt{input: input, again: now.Add(backoff), backoff: backoff}
}

// carryOver moves an object's entry into the next pass's memory, so that those of vanished objects are dropped.
func carryOver[K comparable, V any](from, to map[K]*V, key K) *V {
	entry := from[key]
	if entry == nil {
		entry = new(V)
	}
	to[key] = entry
	return entry
}
