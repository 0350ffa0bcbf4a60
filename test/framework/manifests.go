package framework

import (
	"fmt"
	"os"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// The objects that the examples and most fixtures make.
const (
	TheStrategy = "publishingstrategies/publishingstrategy"
	TheScheme   = "apischemes/rh-api"
)

// Example returns a file in artifacts/examples.
func Example(name string) string {
	ginkgo.GinkgoHelper()
	return read(RepoFile("artifacts", "examples", name))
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
