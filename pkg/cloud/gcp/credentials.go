package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google/externalaccount"
	"golang.org/x/oauth2/jwt"
	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

const (
	credentialsKey  = "service_account.json"
	defaultTokenURL = "https://oauth2.googleapis.com/token" //nolint:gosec // It is an address.
	fixCredentials  = "put working credentials in the Secret " + SecretName
)

// tokenSource gets a new access token, with the HTTP client in its context.
type tokenSource func(context.Context) (*oauth2.Token, error)

// credentials are the fields that we use of both kinds of credentials file.
type credentials struct {
	Type     string `json:"type"`
	Universe string `json:"universe_domain"`

	Email        string `json:"client_email"`
	PrivateKey   string `json:"private_key"`
	PrivateKeyID string `json:"private_key_id"`
	TokenURI     string `json:"token_uri"`

	Audience         string                           `json:"audience"`
	SubjectTokenType string                           `json:"subject_token_type"`
	TokenURL         string                           `json:"token_url"`
	ImpersonationURL string                           `json:"service_account_impersonation_url"`
	Source           externalaccount.CredentialSource `json:"credential_source"`
}

// parseCredentials quotes nothing of the file in its errors, not even what the JSON decoder says of it.
func parseCredentials(file []byte) (tokenSource, error) {
	var c credentials
	if json.Unmarshal(file, &c) != nil {
		return nil, fmt.Errorf("its key %q must hold a Google credentials file in JSON", credentialsKey)
	}
	switch {
	case c.Universe != "" && c.Universe != "googleapis.com":
		return nil, errors.New("its universe_domain must be googleapis.com")
	case c.Type == "service_account":
		return c.serviceAccount()
	case c.Type == "external_account":
		return c.externalAccount()
	}
	return nil, errors.New("its type must be service_account or external_account")
}

func (c credentials) serviceAccount() (tokenSource, error) {
	if c.Email == "" || c.PrivateKey == "" {
		return nil, errors.New("a service_account needs client_email and private_key")
	}
	config := jwt.Config{
		Email: c.Email, PrivateKey: []byte(c.PrivateKey), PrivateKeyID: c.PrivateKeyID,
		TokenURL: cmp.Or(c.TokenURI, defaultTokenURL), Scopes: []string{compute.CloudPlatformScope},
	}
	return func(ctx context.Context) (*oauth2.Token, error) { return config.TokenSource(ctx).Token() }, nil
}

// externalAccount takes only a token file. The other sources would let a Secret run a program, or call a metadata server.
func (c credentials) externalAccount() (tokenSource, error) {
	if s := c.Source; s.File == "" || s.URL != "" || s.Executable != nil || s.EnvironmentID != "" {
		return nil, errors.New("an external_account must take its token from credential_source.file, and not from a URL, an executable or AWS")
	}
	if c.Audience == "" || c.SubjectTokenType == "" {
		return nil, errors.New("an external_account needs audience and subject_token_type")
	}
	return func(ctx context.Context) (*oauth2.Token, error) {
		if _, err := os.Stat(c.Source.File); err != nil {
			return nil, &cloud.Error{Fault: cloud.Unauthenticated, Message: err.Error(), Fix: "mount the token file that the Secret " + SecretName + " names"}
		}
		// The file is read at each renewal, so a rotated token is picked up.
		source, err := externalaccount.NewTokenSource(ctx, externalaccount.Config{
			Audience: c.Audience, SubjectTokenType: c.SubjectTokenType, TokenURL: c.TokenURL, ServiceAccountImpersonationURL: c.ImpersonationURL,
			CredentialSource: &externalaccount.CredentialSource{File: c.Source.File, Format: c.Source.Format}, Scopes: []string{compute.CloudPlatformScope},
		})
		if err != nil {
			return nil, err
		}
		return source.Token()
	}, nil
}
