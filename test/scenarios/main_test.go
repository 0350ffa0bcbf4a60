// Package scenarios_test drives the real write path against the simulated world, and judges by that world.
package scenarios_test

import (
	"os"
	"testing"

	"github.com/go-logr/logr"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/test/inprocess"
)

const (
	private = v1alpha1.Internal
	public  = v1alpha1.External
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// answer matches a Reply with the code, whose error or warnings say all the phrases.
func answer(code int, phrases ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{gomega.WithTransform(inprocess.Reply.Code, gomega.Equal(code))}
	for _, phrase := range phrases {
		matchers = append(matchers, gomega.WithTransform(inprocess.Reply.Text, gomega.ContainSubstring(phrase)))
	}
	return gomega.WithTransform(func(reply inprocess.Reply) inprocess.Reply { return reply }, gomega.And(matchers...))
}
