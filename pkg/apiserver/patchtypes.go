package apiserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/registry"
)

// withPatchTypeCheck names the field to which a merge patch, plain or strategic, gives a value of the wrong type.
// The library refuses such a patch too, but quotes the whole object, or says only "unrecognized type: bool".
func withPatchTypeCheck(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, known := request.RequestInfoFrom(r.Context())
		kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
		merges := kind == string(types.MergePatchType) || kind == string(types.StrategicMergePatchType)
		if known && info.Verb == "patch" && merges {
			// The library reads the body again, and reports one that is cut short or too long.
			var patch bytes.Buffer
			err := checkTypes(info.Resource, io.TeeReader(io.LimitReader(r.Body, maxRequestBytes), &patch))
			if err != nil {
				responsewriters.ErrorNegotiated(err, registry.Codecs, v1alpha1.SchemeGroupVersion, w, r)
				return
			}
			r.Body = io.NopCloser(io.MultiReader(&patch, r.Body))
		}
		next.ServeHTTP(w, r)
	})
}

func checkTypes(resource string, patch io.Reader) error {
	var err error
	switch resource {
	case v1alpha1.APISchemes:
		err = json.NewDecoder(patch).Decode(&struct {
			Spec v1alpha1.APISchemeSpec `json:"spec"`
		}{})
	case v1alpha1.PublishingStrategies:
		err = json.NewDecoder(patch).Decode(&struct {
			Spec v1alpha1.PublishingStrategySpec `json:"spec"`
		}{})
	case v1alpha1.Lockdowns:
		err = json.NewDecoder(patch).Decode(&struct {
			Spec v1alpha1.LockdownSpec `json:"spec"`
		}{})
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return apierrors.NewBadRequest(fmt.Sprintf("the patch is invalid: %s must be of type %s, not %s",
			wrong.Field, wrong.Type.Kind(), wrong.Value))
	}
	return nil
}
