package apiserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/registry"
)

// Limits on the shape of a request's body. Before any code of ours sees an object, the library merges lists, removes
// repeated owners and tracks managed fields, in time that grows with the square of a list, a map or the nesting.
const (
	maxListLength = 1000
	maxDepth      = 32
	// maxValues is above the number of annotations that fit in an object, since the plugin's patches repeat them all.
	maxValues = 25_000
	// maxRelocations bounds the operations with which a flat JSON patch can build a deeply nested document.
	maxRelocations = 16
)

// withBodyLimits refuses a body whose shape would make it costly to decode or to merge.
func withBodyLimits(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The library reads the body again, and reports one that is cut short or too long.
		body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1))
		if err == nil && len(body) > 0 && len(body) <= maxRequestBytes {
			if err := checkShape(body, r.Header.Get("Content-Type")); err != nil {
				// A 400, because Hive answers a 422 by deleting the object.
				refusal := apierrors.NewBadRequest("the request is invalid: " + normalize.Truncate(normalize.Line(err.Error()), 1<<10))
				responsewriters.ErrorNegotiated(refusal, registry.Codecs, v1alpha1.SchemeGroupVersion, w, r)
				return
			}
		}
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
		next.ServeHTTP(w, r)
	})
}

// checkShape reads tokens and nodes rather than values, so that repeated keys count and no alias is expanded in memory.
func checkShape(body []byte, contentType string) error {
	switch {
	case json.Valid(body):
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := new(shape).readJSON(decoder); err != nil {
			return err
		}
		return checkOperations(body)
	case strings.Contains(strings.ToLower(contentType), "yaml"):
		var document yaml.Node
		if err := yaml.Unmarshal(body, &document); err != nil || len(document.Content) == 0 {
			return err
		}
		return new(shape).readYAML(document.Content[0])
	}
	// The library says what is wrong with it.
	return nil
}

// checkOperations passes any body that is not a list of JSON patch operations.
func checkOperations(body []byte) error {
	var operations []map[string]any
	// A wrong type is for the library to report.
	_ = json.Unmarshal(body, &operations)
	relocations := 0
	for _, operation := range operations {
		if op := operation["op"]; op == "copy" || op == "move" {
			relocations++
		}
		for _, key := range []string{"path", "from"} {
			if pointer, _ := operation[key].(string); strings.Count(pointer, "/") > maxDepth {
				return fmt.Errorf("a path is nested more than %d deep", maxDepth)
			}
		}
	}
	if relocations > maxRelocations {
		return fmt.Errorf("it has more than %d copy or move operations", maxRelocations)
	}
	return nil
}

// shape is the state of a walk through a body.
type shape struct {
	path         []string
	values, text int
}

// field counts the value of a key, and visits it.
func (s *shape) field(key string, visit func() error) error {
	s.path = append(s.path, key)
	defer func() { s.path = s.path[:len(s.path)-1] }()
	switch s.values++; {
	case s.values > maxValues:
		return fmt.Errorf("it holds more than %d values", maxValues)
	case len(s.path) > maxDepth:
		return fmt.Errorf("%s is nested more than %d deep", s.where(), maxDepth)
	}
	return visit()
}

// item counts an element of a list, and visits it.
func (s *shape) item(index int, visit func() error) error {
	if index == maxListLength {
		return fmt.Errorf("%s has more than %d items", s.where(), maxListLength)
	}
	return s.field(strconv.Itoa(index), visit)
}

func (s *shape) where() string {
	if len(s.path) == 0 {
		return "the body"
	}
	return strings.Join(s.path, ".")
}

func (s *shape) readJSON(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if _, nests := opening.(json.Delim); err != nil || !nests {
		return err
	}
	visit := func() error { return s.readJSON(decoder) }
	for i := 0; decoder.More(); i++ {
		var key json.Token
		if opening == json.Delim('[') {
			err = s.item(i, visit)
		} else if key, err = decoder.Token(); err == nil {
			err = s.field(fmt.Sprint(key), visit)
		}
		if err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func (s *shape) readYAML(node *yaml.Node) (err error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	s.text += len(node.Value)
	if s.text > maxRequestBytes {
		return fmt.Errorf("with its aliases expanded, it takes more than %d bytes", maxRequestBytes)
	}
	for i, child := range node.Content {
		visit := func() error { return s.readYAML(child) }
		switch {
		case node.Kind == yaml.SequenceNode:
			err = s.item(i, visit)
		case i%2 == 1:
			err = s.field(node.Content[i-1].Value, visit)
		case child.Kind == yaml.ScalarNode:
			err = visit()
		default:
			// In YAML a key, too, may be an alias or a collection.
			err = s.field("(key)", visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
