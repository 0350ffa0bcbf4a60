package gcpsim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
)

const computePageSize = 500

// computeList filters and pages.
func computeList[T any](r *request, items []T, key func(T) string) (any, *apiError) {
	if text := r.query.Get("filter"); text != "" {
		matches, ok := parseFilter(text)
		if !ok {
			return nil, invalid("filter", text, "Invalid list filter expression")
		}
		items = slices.DeleteFunc(items, func(item T) bool {
			var fields map[string]any
			return json.Unmarshal(mustMarshal(item), &fields) != nil || !matches(fields)
		})
	}
	if size, _ := strconv.Atoi(r.query.Get("maxResults")); size > computePageSize {
		return nil, invalid("maxResults", strconv.Itoa(size), "Must be at most 500")
	}
	items, next, failure := pageOf(r, items, computePageSize, key)
	return struct {
		Items []T    `json:"items,omitempty"`
		Next  string `json:"nextPageToken,omitempty"`
	}{items, next}, failure
}

// pageOf sorts the items and cuts out the page asked for. A token holds the last key that was sent.
func pageOf[T any](r *request, items []T, limit int, key func(T) string) (page []T, next string, failure *apiError) {
	after, err := base64.RawURLEncoding.DecodeString(r.query.Get("pageToken"))
	if err != nil {
		return nil, "", invalid("pageToken", r.query.Get("pageToken"), "Must come from the page before")
	}
	size, err := strconv.Atoi(cmp.Or(r.query.Get("maxResults"), "0"))
	if err != nil || size < 0 {
		return nil, "", invalid("maxResults", r.query.Get("maxResults"), "Must be zero or more")
	}
	size = min(cmp.Or(size, limit), limit)
	items = slices.DeleteFunc(items, func(item T) bool { return key(item) <= string(after) })
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
	if len(items) <= size {
		return items, "", nil
	}
	return items[:size], base64.RawURLEncoding.EncodeToString([]byte(key(items[size-1]))), nil
}
