package awssim

import (
	"maps"
	"slices"
)

// find returns the first match, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func collect[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func without[T comparable](items []T, unwanted T) []T {
	return slices.DeleteFunc(items, func(item T) bool { return item == unwanted })
}

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }

// merged returns a new map, in which later values win.
func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// lookUpAll fails as a whole if one key is unknown, as AWS's batch reads do.
func lookUpAll[T any](keys []string, lookUp func(string) (T, *apiError)) ([]T, *apiError) {
	found := make([]T, len(keys))
	for i, key := range keys {
		var failure *apiError
		if found[i], failure = lookUp(key); failure != nil {
			return nil, failure
		}
	}
	return found, nil
}
