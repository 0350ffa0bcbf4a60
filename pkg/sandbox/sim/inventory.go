package sim

import (
	"slices"
	"strconv"
)

// Inventory gathers the answer of Cloud.Inventory. Several resources may share a name, as a leaked one does.
type Inventory map[string][]string

// Add lists a resource.
func (inv Inventory) Add(name, summary string) { inv[name] = append(inv[name], summary) }

// Flatten numbers the resources that share a name.
func (inv Inventory) Flatten() map[string]string {
	flat := make(map[string]string, len(inv))
	for name, summaries := range inv {
		slices.Sort(summaries)
		flat[name] = summaries[0]
		for i, summary := range summaries[1:] {
			flat[name+"#"+strconv.Itoa(i+2)] = summary
		}
	}
	return flat
}
