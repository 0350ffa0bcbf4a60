package apiserver

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// The server takes strategic merge patches, but its OpenAPI does not offer them, so kubectl apply sends a JSON merge
// patch as it does for a custom resource. A strategic one would repeat each null of the manifest, such as Go's
// creationTimestamp, for ever.
const unofferedPatch = string(types.StrategicMergePatchType)

func withoutStrategicPatchV2(document *spec.Swagger) (*spec.Swagger, error) {
	for _, path := range document.Paths.Paths {
		if path.Patch != nil {
			path.Patch.Consumes = slices.DeleteFunc(slices.Clone(path.Patch.Consumes), func(kind string) bool {
				return kind == unofferedPatch
			})
		}
	}
	return document, nil
}

func withoutStrategicPatchV3(document *spec3.OpenAPI) (*spec3.OpenAPI, error) {
	for _, path := range document.Paths.Paths {
		if path.Patch != nil && path.Patch.RequestBody != nil {
			delete(path.Patch.RequestBody.Content, unofferedPatch)
		}
	}
	return document, nil
}
