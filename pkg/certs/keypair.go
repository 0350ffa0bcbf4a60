package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime    = 365 * 24 * time.Hour
	renewBefore = lifetime / 3
	// clockSkew is how far the host's clock may differ from ours.
	clockSkew = time.Hour
)

// keyPair is a serving certificate with a CA of its own. The CA's key signs once and is not kept.
type keyPair struct {
	// chain is the certificate followed by its CA. All three fields are PEM.
	chain, key, ca []byte
	leaf           *x509.Certificate
}

func issue(host string) (*keyPair, error) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	caTemplate, leafTemplate := templates(host)
	ca, err := sign(caTemplate, caTemplate, caKey, caKey)
	if err != nil {
		return nil, err
	}
	leaf, err := sign(leafTemplate, caTemplate, key, caKey)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return parseKeyPair(slices.Concat(leaf, ca), keyPEM, host)
}

func templates(host string) (ca, leaf *x509.Certificate) {
	now := time.Now()
	notBefore, notAfter := now.Add(-clockSkew), now.Add(lifetime)
	ca = &x509.Certificate{
		Subject:   pkix.Name{CommonName: fmt.Sprintf("cloud-ingress-apiserver-ca@%d", now.Unix())},
		NotBefore: notBefore, NotAfter: notAfter,
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true, BasicConstraintsValid: true,
	}
	leaf = &x509.Certificate{
		Subject:   pkix.Name{CommonName: "cloud-ingress-apiserver"},
		NotBefore: notBefore, NotAfter: notAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{host, host + ".cluster.local"},
	}
	return ca, leaf
}

func sign(template, parent *x509.Certificate, key, parentKey *ecdsa.PrivateKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, err
	}
	return certificatePEM(der), nil
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// parseKeyPair accepts only what a client that trusts the chain's CA would accept now.
func parseKeyPair(chain, key []byte, host string) (*keyPair, error) {
	parsed, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	pair := &keyPair{chain: chain, key: key, ca: certificatePEM(parsed.Certificate[len(parsed.Certificate)-1]), leaf: parsed.Leaf}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pair.ca)
	if _, err := pair.leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); err != nil {
		return nil, err
	}
	return pair, nil
}

func (p *keyPair) equal(other *keyPair) bool {
	return p != nil && other != nil && bytes.Equal(p.chain, other.chain)
}

func (p *keyPair) age() time.Duration { return time.Since(p.leaf.NotBefore) - clockSkew }

// lasts reports whether there is a certificate and it stays valid for d.
func (p *keyPair) lasts(d time.Duration) bool { return p != nil && time.Until(p.leaf.NotAfter) > d }
