package certs

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The Secret's keys, beside tls.crt and tls.key.
const (
	keyBundle       = "ca.crt"
	keyPreviousCert = "previous.crt"
	keyPreviousKey  = "previous.key"
)

// keyring is what the replicas share. There is a previous pair only for a while after a renewal.
type keyring struct{ current, previous *keyPair }

// bundle trusts whichever pair a replica may be serving.
func (k keyring) bundle() []byte {
	if k.previous == nil {
		return k.current.ca
	}
	return slices.Concat(k.current.ca, k.previous.ca)
}

func (k keyring) data() map[string][]byte {
	data := map[string][]byte{corev1.TLSCertKey: k.current.chain, corev1.TLSPrivateKeyKey: k.current.key, keyBundle: k.bundle()}
	if k.previous != nil {
		data[keyPreviousCert], data[keyPreviousKey] = k.previous.chain, k.previous.key
	}
	return data
}

// readSecret returns the Secret, or a new one that has no resourceVersion.
func (m *SelfManaged) readSecret(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.opts.Namespace, Name: m.opts.SecretName},
		Type:       corev1.SecretTypeTLS,
	}
	if err := m.client.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read Secret %s/%s: %w", m.opts.Namespace, m.opts.SecretName, err)
	}
	return secret, nil
}

// parseKeyring leaves out a pair that is missing, damaged, expired or for another name.
func (m *SelfManaged) parseKeyring(ctx context.Context, secret *corev1.Secret) keyring {
	current, err := parseKeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], m.opts.host())
	if err != nil && secret.ResourceVersion != "" {
		klog.FromContext(ctx).Error(err, "The stored serving certificate cannot be used", "secret", klog.KObj(secret))
	}
	previous, err := parseKeyPair(secret.Data[keyPreviousCert], secret.Data[keyPreviousKey], m.opts.host())
	if err != nil {
		return keyring{current: current}
	}
	return keyring{current: current, previous: previous}
}

// writeSecret fails if another replica has written the Secret since it was read.
func (m *SelfManaged) writeSecret(ctx context.Context, secret *corev1.Secret, ring keyring) (err error) {
	secret.Data = ring.data()
	if secret.ResourceVersion == "" {
		err = m.client.Create(ctx, secret)
	} else {
		err = m.client.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("write Secret %s/%s: %w", m.opts.Namespace, m.opts.SecretName, err)
	}
	return nil
}
