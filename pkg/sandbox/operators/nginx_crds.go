package operators

import (
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type (
	jsonSchema = apiextensionsv1.JSONSchemaProps
	properties = map[string]jsonSchema
)

// NGINXCRDs returns a minimal definition of the kind that an NGINX operator serves, or none for any other flavour.
func NGINXCRDs(flavour string) []*apiextensionsv1.CustomResourceDefinition {
	kind, known := nginxKinds[flavour]
	if !known {
		return nil
	}
	schemaless := jsonSchema{Type: "object", XPreserveUnknownFields: new(true)}
	spec := schemaless
	if flavour == NGINXLegacy {
		spec = legacyNGINXSpec(schemaless)
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return []*apiextensionsv1.CustomResourceDefinition{{
		ObjectMeta: metav1.ObjectMeta{Name: plural.GroupResource().String()},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural.Resource},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &jsonSchema{Type: "object", Properties: properties{"spec": spec, "status": schemaless}},
				},
			}},
		},
	}}
}

// legacyNGINXSpec names every field of v0.3.0, so that others, such as service.extraAnnotations, are pruned.
func legacyNGINXSpec(schemaless jsonSchema) jsonSchema {
	text := jsonSchema{Type: "string"}
	fields := properties{
		"type":        oneOf("deployment", "daemonset"),
		"serviceType": oneOf("NodePort", "LoadBalancer"),
		"image": {
			Type: "object", Required: []string{"repository", "tag", "pullPolicy"},
			Properties: properties{"repository": text, "tag": text, "pullPolicy": text},
		},
		"service": {Type: "object", Properties: properties{"extraLabels": schemaless}},
	}
	add := func(schema jsonSchema, names string) {
		for name := range strings.FieldsSeq(names) {
			fields[name] = schema
		}
	}
	add(text, "defaultSecret wildcardTLS ingressClass watchNamespace globalConfiguration")
	add(jsonSchema{Type: "integer"}, "replicas logLevel nginxReloadTimeout")
	add(jsonSchema{Type: "boolean"}, `nginxPlus nginxDebug useIngressClassOnly enableCRDs enableSnippets
		enablePreviewPolicies enableLeaderElection enableTLSPassthrough enableLatencyMetrics`)
	add(schemaless, "healthStatus nginxStatus reportIngressStatus prometheus configMapData appProtect")
	return jsonSchema{Type: "object", Required: []string{"type", "image", "serviceType"}, Properties: fields}
}

func oneOf(values ...string) jsonSchema {
	schema := jsonSchema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, apiextensionsv1.JSON{Raw: []byte(strconv.Quote(value))})
	}
	return schema
}
