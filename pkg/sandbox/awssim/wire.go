package awssim

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// node is an XML element. The zero value is left out of the document.
type node struct {
	name     string
	text     string
	children []node
}

func element(name string, children ...node) node { return node{name: name, children: children} }
func text(name, value string) node               { return node{name: name, text: value} }
func number(name string, value int) node         { return text(name, strconv.Itoa(value)) }
func boolean(name string, value bool) node       { return text(name, strconv.FormatBool(value)) }
func timestamp(name string, at time.Time) node   { return text(name, at.UTC().Format(time.RFC3339)) }

func when(present bool, n node) node {
	if present {
		return n
	}
	return node{}
}

func optional(name, value string) node { return when(value != "", text(name, value)) }

func list[T any](name, itemName string, items []T, fields func(T) []node) node {
	return element(name, collect(items, func(item T) node { return element(itemName, fields(item)...) })...)
}

func texts(name, itemName string, values []string) node {
	return element(name, collect(values, func(value string) node { return text(itemName, value) })...)
}

func pairs(name, itemName, keyName, valueName string, values map[string]string) node {
	return list(name, itemName, slices.Sorted(maps.Keys(values)), func(key string) []node {
		return []node{text(keyName, key), text(valueName, values[key])}
	})
}

func (n node) writeTo(out *strings.Builder) {
	if n.name == "" {
		return
	}
	out.WriteString("<" + n.name + ">" + html.EscapeString(n.text))
	for _, child := range n.children {
		child.writeTo(out)
	}
	out.WriteString("</" + n.name + ">")
}

// apiError is an error as AWS reports it.
type apiError struct {
	status  int
	code    string
	message string
	// asList selects the second form in which Route 53 rejects a batch.
	asList bool
}

func badRequest(code, format string, args ...any) *apiError {
	return &apiError{status: http.StatusBadRequest, code: code, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *apiError {
	return badRequest("ValidationError", format, args...)
}

func (e *apiError) withStatus(status int) *apiError {
	e.status = status
	return e
}

// params are the parameters of a request, with lists flattened as in "Names.member.1".
type params struct{ url.Values }

// list reads prefix.1, prefix.2 and so on.
func (p params) list(prefix string) []string { return p.column(prefix, "") }

// column reads one field, such as ".Key", from each item of a list.
func (p params) column(prefix, field string) []string {
	var values []string
	for i := 0; p.Has(itemKey(prefix, i) + field); i++ {
		values = append(values, p.Get(itemKey(prefix, i)+field))
	}
	return values
}

func itemKey(prefix string, index int) string { return prefix + "." + strconv.Itoa(index+1) }

// pairs reads a list of Key and Value, and reports whether the keys were distinct.
func (p params) pairs(prefix string) (values map[string]string, distinct bool) {
	keys := p.column(prefix, ".Key")
	values = make(map[string]string, len(keys))
	for i, key := range keys {
		values[key] = p.Get(itemKey(prefix, i) + ".Value")
	}
	return values, len(values) == len(keys)
}

// within reads a number, and reports whether it lies in the range.
func (p params) within(name string, fallback, lowest, highest int) (int, bool) {
	value := fallback
	if p.Has(name) {
		var err error
		if value, err = strconv.Atoi(p.Get(name)); err != nil {
			return 0, false
		}
	}
	return value, lowest <= value && value <= highest
}

// page cuts out the page that a token names, and gives the token of the next.
func page[T any](items []T, token string, size int) (shown []T, next string, ok bool) {
	start := 0
	if token != "" {
		if _, err := fmt.Sscanf(token, "page-%d", &start); err != nil || start < 0 {
			return nil, "", false
		}
	}
	rest := items[min(start, len(items)):]
	if len(rest) <= size {
		return rest, "", true
	}
	return rest[:size], fmt.Sprintf("page-%d", start+size), true
}
