package gcpsim_test

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"cloud.google.com/go/auth/credentials"
	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

func TestFaultsHaveGooglesForms(t *testing.T) {
	for fault, want := range map[sim.Fault]string{
		sim.Refuse: "400 invalid", sim.Deny: "403 forbidden", sim.Throttle: "403 rateLimitExceeded",
		sim.Unavailable: "503 backendError", sim.LoseReply: "connection reset",
	} {
		on(t, gcpsim.Options{}, func(h *harness) {
			h.Expect(h.Calls().AddRule(sim.Rule{Operation: "compute:*", Fault: fault})).To(Succeed())
			h.Expect(refusal(h.deleteRule())).To(ContainSubstring(want))
			h.Expect(h.apiIsPublic()).To(Equal(!fault.TakesEffect()))
			h.Expect(h.Calls().Writes()).To(ConsistOf(HaveField("String()", "compute:forwardingRules.delete "+apiRule)))
		})
	}
}

func TestEveryPermissionOfACallIsEnforced(t *testing.T) {
	extra := record("extra.example.com.", "A", 30, "192.0.2.1")
	on(t, gcpsim.Options{}, func(h *harness) {
		old := h.apiRecord()
		h.succeed(h.deleteRule())
		for _, call := range []struct {
			needs []string
			do    func() error
		}{
			{[]string{"compute.forwardingRules.create", "compute.targetPools.use", "compute.addresses.use"}, func() error { return errorOf(h.insertRule(nil)) }},
			{[]string{"dns.changes.create", "dns.resourceRecordSets.create"}, func() error { return errorOf(h.change(nil, records{extra})) }},
			{[]string{"dns.changes.create", "dns.resourceRecordSets.update"}, func() error { return errorOf(h.change(records{old}, records{old})) }},
			{[]string{"dns.changes.create", "dns.resourceRecordSets.delete"}, func() error { return errorOf(h.change(records{extra}, nil)) }},
		} {
			for i, missing := range call.needs {
				h.Principal().Allow(call.needs[:i]...)
				h.Expect(call.do()).To(MatchError(ContainSubstring("403: Required '" + missing + "' permission")))
			}
			h.Principal().Allow(call.needs...)
			h.Expect(call.do()).To(Succeed())
			h.Expect(h.Principal().Used()).To(ContainElements(call.needs))
		}
		h.Expect(h.Principal().Used()).NotTo(ContainElement("compute.forwardingRules.get"))
	})
}

func errorOf[T any](_ T, err error) error { return err }

func TestKeysRotate(t *testing.T) {
	for _, selfSigned := range []bool{false, true} {
		on(t, gcpsim.Options{}, func(h *harness) {
			h.logIn(credentials.ServiceAccount, h.Installation().Credentials, selfSigned)
			h.Expect(h.getRule()).NotTo(BeNil())
			h.Principal().RevokeKeys()
			h.Expect(refusal(h.getRule())).To(Equal("401 authError"))
			time.Sleep(2 * gcpsim.TokenLifetime)
			h.Expect(refusal(h.getRule())).To(ContainSubstring(map[bool]string{false: "invalid_grant", true: "401"}[selfSigned]))
			h.logIn(credentials.ServiceAccount, h.Principal().NewKey().SecretData(), selfSigned)
			h.Expect(h.getRule()).NotTo(BeNil())
		})
	}
}

func TestWorkloadIdentityFollowsItsTokenFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	on(t, gcpsim.Options{WorkloadIdentityTokenFile: file}, func(h *harness) {
		h.Expect(os.WriteFile(file, []byte(gcpsim.WorkloadIdentityToken), 0o600)).To(Succeed())
		h.Expect(h.getRule()).NotTo(BeNil())
		h.Expect(h.Calls().Log()).To(HaveExactElements(HaveField("Service", gcpsim.STS), HaveField("Service", gcpsim.IAMCredentials), HaveField("Service", gcpsim.Compute)))

		h.Principal().TrustWorkloadToken("next")
		time.Sleep(2 * gcpsim.TokenLifetime)
		h.Expect(refusal(h.getRule())).To(ContainSubstring("invalid_grant"))
		h.Expect(os.WriteFile(file, []byte("next"), 0o600)).To(Succeed())
		h.Expect(h.getRule()).NotTo(BeNil())
	})
}

// frozenToken repeats the first Authorization header for ever.
type frozenToken struct {
	cloud  http.Handler
	header string
}

func (f *frozenToken) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.header = cmp.Or(f.header, r.Header.Get("Authorization"))
	r.Header.Set("Authorization", f.header)
	f.cloud.ServeHTTP(w, r)
}

func TestAccessTokensExpire(t *testing.T) {
	on(t, gcpsim.Options{}, func(h *harness) {
		h.handler = &frozenToken{cloud: h.Cluster}
		h.logIn(credentials.ServiceAccount, h.Installation().Credentials, false)
		h.Expect(h.getRule()).NotTo(BeNil())
		time.Sleep(2 * gcpsim.TokenLifetime)
		h.Expect(refusal(h.getRule())).To(Equal("401 authError"))
	})
}
