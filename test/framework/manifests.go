package framework

import (
	"fmt"
	"os"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// The objects that the examples and most fixtures make.
const (
	TheStrategy = "publishingstrategies/publishingstrategy"
	TheScheme   = "apischemes/rh-api"
)

// Example returns a file in artifacts/examples.
func Example(name string) string {
	ginkgo.GinkgoHelper()
	return RepoText("artifacts", "examples", name)
}

// RepoText returns the contents of a file in the repository.
func RepoText(path ...string) string {
	ginkgo.GinkgoHelper()
	return read(RepoFile(path...))
}

// Fixture returns a file in the suite's testdata directory.
func Fixture(name string) string {
	ginkgo.GinkgoHelper()
	return read("testdata/" + name)
}

func read(path string) string {
	ginkgo.GinkgoHelper()
	text, err := os.ReadFile(path)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return string(text)
}

// Strategy returns a PublishingStrategy with a spec in one line of YAML, and labels as "key: value".
func Strategy(name, spec string, labels ...string) string {
	return manifest("PublishingStrategy", name, spec, labels)
}

// APIStrategy returns TheStrategy with a claim on the API endpoint alone, and labels as "key: value".
func APIStrategy(listening v1alpha1.Listening, labels ...string) string {
	return Strategy("publishingstrategy", "{defaultAPIServerIngress: {listening: "+string(listening)+"}}", labels...)
}

// Scheme returns an APIScheme with a managementAPIServerIngress in one line of YAML, and labels as "key: value".
func Scheme(name, ingress string, labels ...string) string {
	return manifest("APIScheme", name, "{managementAPIServerIngress: "+ingress+"}", labels)
}

// The manifests end in a separator, so that they can be joined.
func manifest(kind, name, spec string, labels []string) string {
	metadata := "name: " + name
	if len(labels) > 0 {
		metadata += ", labels: {" + strings.Join(labels, ", ") + "}"
	}
	return fmt.Sprintf("apiVersion: cloudingress.managed.openshift.io/v1alpha1\nkind: %s\nmetadata: {%s}\nspec: %s\n---\n", kind, metadata, spec)
}
