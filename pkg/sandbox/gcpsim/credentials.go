package gcpsim

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"sync"
)

// CredentialsKey is the one key in the server's credentials Secret.
const CredentialsKey = "service_account.json"

const (
	firstKey         = "fake-key-0"
	workloadAudience = "//iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/cluster/providers/cluster"
	jwtTokenType     = "urn:ietf:params:oauth:token-type:jwt"
)

// signingKey is behind every key, which differ by id alone. It guards nothing, so it is as small and quick as Go allows.
var signingKey = sync.OnceValues(func() (*rsa.PublicKey, string) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		panic(err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		panic(err)
	}
	return &key.PublicKey, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
})

// Key is a service account key.
type Key struct {
	ID   string
	data map[string][]byte
}

// SecretData is the key as the data of the server's credentials Secret.
func (k Key) SecretData() map[string][]byte { return k.data }

// SetAuthURL makes the credentials that are handed out from now on fetch their tokens from this base URL.
// Until then they name Google's hosts, and so must be used through sim.Transport only.
func (c *Cluster) SetAuthURL(base string) {
	defer c.lock()()
	c.authURL = strings.TrimSuffix(base, "/")
}

func (c *Cluster) urlOf(service, path string) string {
	return cmp.Or(c.authURL, "https://"+service+".googleapis.com") + path
}

func (c *Cluster) keyFile(id string) map[string][]byte {
	_, privateKey := signingKey()
	return map[string][]byte{CredentialsKey: mustMarshal(map[string]string{
		"type": "service_account", "project_id": c.Project(), "client_email": c.principal.email, "client_id": "100000000000000000001",
		"private_key_id": id, "private_key": privateKey, "token_uri": c.urlOf(OAuth2, oauthPath),
	})}
}

// externalAccountFile names no project, like the real one.
func (c *Cluster) externalAccountFile() map[string][]byte {
	return map[string][]byte{CredentialsKey: mustMarshal(map[string]any{
		"type": "external_account", "audience": workloadAudience, "subject_token_type": jwtTokenType,
		"token_url":                         c.urlOf(STS, stsPath),
		"service_account_impersonation_url": c.urlOf(IAMCredentials, c.impersonationPath()),
		"credential_source":                 map[string]any{"file": c.options.WorkloadIdentityTokenFile, "format": map[string]string{"type": "text"}},
	})}
}

func (c *Cluster) newSecret(prefix string) string { return fmt.Sprintf("%s-%x", prefix, c.newID()) }
