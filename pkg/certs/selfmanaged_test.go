package certs

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestReplicasThatStartTogetherShareOneCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, c := NewWithT(t), registered(t)
		var winner *replica
		loser := start(t, interceptor.NewClient(c, interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
				winner = start(t, c)
				return c.Create(ctx, obj, opts...)
			},
		}))
		g.Expect(loser.serial()).To(Equal(winner.serial()))
		bundle := apiService(t, c).Spec.CABundle
		g.Expect(loser.handshake(bundle, serviceHost)).To(Succeed())
		g.Expect(loser.handshake(bundle, serviceHost+".cluster.local")).To(Succeed())
		g.Expect(loser.handshake(bundle, "other.example.com")).NotTo(Succeed())
	})
}

func TestRenewalDropsNoRequest(t *testing.T) {
	for name, trigger := range map[string]func(*testing.T, client.Client){
		"when it is due": func(*testing.T, client.Client) {},
		"when the Secret is deleted": func(t *testing.T, c client.Client) {
			NewWithT(t).Expect(c.Delete(t.Context(), secret(t, c))).To(Succeed())
		},
		"when the Secret is damaged": func(t *testing.T, c client.Client) {
			damaged := secret(t, c)
			damaged.Data[corev1.TLSPrivateKeyKey] = []byte("not a key")
			NewWithT(t).Expect(c.Update(t.Context(), damaged)).To(Succeed())
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, c := NewWithT(t), registered(t)
				old := load(t, c)
				if name == "when it is due" {
					time.Sleep(lifetime - renewBefore - 20*time.Second)
				}
				replicas := []*replica{start(t, c)}
				time.Sleep(2 * time.Second)
				replicas = append(replicas, start(t, c))
				g.Expect(replicas[1].serial()).To(Equal(old.serial()))
				trigger(t, c)

				// The aggregator is given half a minute to load each bundle.
				bundles := [][]byte{apiService(t, c).Spec.CABundle}
				for second := range 120 {
					time.Sleep(time.Second)
					synctest.Wait()
					if second == 25 {
						replicas = append(replicas, start(t, c))
					}
					bundles = append(bundles, apiService(t, c).Spec.CABundle)
					for _, r := range replicas {
						g.Expect(r.handshake(bundles[max(0, second-30)], serviceHost)).To(Succeed(), "second %d, slow aggregator", second)
						g.Expect(r.handshake(bundles[second+1], serviceHost)).To(Succeed(), "second %d", second)
					}
				}

				time.Sleep(overlap)
				bundle := apiService(t, c).Spec.CABundle
				for _, r := range replicas {
					g.Expect(r.handshake(bundle, serviceHost)).To(Succeed())
				}
				g.Expect(old.handshake(bundle, serviceHost)).To(MatchError(ContainSubstring("unknown authority")))
			})
		})
	}
}

func TestAnUntrustedCertificateIsNeverServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, c := NewWithT(t), registered(t)
		load(t, c)
		r := start(t, interceptor.NewClient(c, interceptor.Funcs{
			Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
				return errors.New("the host is failing")
			},
		}))
		g.Expect(c.Delete(t.Context(), secret(t, c))).To(Succeed())
		time.Sleep(2 * trustDelay)
		g.Expect(r.handshake(apiService(t, c).Spec.CABundle, serviceHost)).To(Succeed())
	})
}

func TestAnExpiredCertificateIsReplacedAtStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := registered(t)
		load(t, c)
		time.Sleep(2 * lifetime)
		r := load(t, c)
		NewWithT(t).Expect(r.handshake(apiService(t, c).Spec.CABundle, serviceHost)).To(Succeed())
	})
}

func TestALateAPIServiceOrALostBundleIsCorrected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, c := NewWithT(t), newHost()
		r := start(t, c)
		time.Sleep(time.Minute)
		g.Expect(Register(t.Context(), c, Options{}, nil)).To(Succeed())
		time.Sleep(6 * time.Second)
		g.Expect(r.handshake(apiService(t, c).Spec.CABundle, serviceHost)).To(Succeed())

		edit(t, c, func(s *apiregistrationv1.APIService) { s.Spec.CABundle, s.Spec.InsecureSkipTLSVerify = nil, true })
		time.Sleep(6 * time.Second)
		g.Expect(r.handshake(apiService(t, c).Spec.CABundle, serviceHost)).To(Succeed())
		g.Expect(apiService(t, c).Spec.InsecureSkipTLSVerify).To(BeFalse())
	})
}

func TestAnAPIServiceThatIsNotOursIsLeftAlone(t *testing.T) {
	for name, change := range map[string]func(*apiregistrationv1.APIService){
		"automanaged":     func(s *apiregistrationv1.APIService) { s.Labels = map[string]string{LabelAutomanaged: "true"} },
		"local":           func(s *apiregistrationv1.APIService) { s.Spec.Service = nil },
		"another Service": func(s *apiregistrationv1.APIService) { s.Spec.Service.Name = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, c := NewWithT(t), registered(t)
				before := edit(t, c, change)
				start(t, c)
				g.Expect(Register(t.Context(), c, Options{}, map[string]string{"a": "b"})).To(Succeed())
				time.Sleep(time.Minute)
				g.Expect(apiService(t, c)).To(Equal(before))
			})
		})
	}
}

func TestASecondOwnerIsRefused(t *testing.T) {
	g, c := NewWithT(t), newHost()
	g.Expect(Register(t.Context(), c, Options{}, map[string]string{"service.beta.openshift.io/inject-cabundle": "true"})).To(Succeed())
	g.Expect(NewSelfManaged(t.Context(), c, Options{})).Error().To(MatchError(ContainSubstring("another owner")))
	g.Expect(apiService(t, c).Spec.CABundle).To(BeEmpty())
}

func TestRegisterLeavesTLSToItsOwner(t *testing.T) {
	g, c, annotations := NewWithT(t), newHost(), map[string]string{"cert-manager.io/inject-ca-from": "ns/serving"}
	g.Expect(Register(t.Context(), c, Options{Namespace: "ns", ServiceName: "server", ServicePort: 8443}, annotations)).To(Succeed())
	g.Expect(apiService(t, c).Annotations).To(Equal(annotations))
	g.Expect(apiService(t, c).Spec).To(Equal(apiregistrationv1.APIServiceSpec{
		Group: "cloudingress.managed.openshift.io", Version: "v1alpha1", GroupPriorityMinimum: 1000, VersionPriority: 15,
		Service: &apiregistrationv1.ServiceReference{Namespace: "ns", Name: "server", Port: new(int32(8443))},
	}))
}
