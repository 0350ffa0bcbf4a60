package gcpsim

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// TokenLifetime is how long an access token lasts.
const TokenLifetime = time.Hour

const (
	oauthPath = "/token"
	stsPath   = "/v1/token"
)

func (c *Cluster) impersonationPath() string {
	return "/v1/projects/-/serviceAccounts/" + c.principal.email + ":generateAccessToken"
}

func (r *request) routeTokens() {
	if r.Method != http.MethodPost {
		return
	}
	switch r.URL.Path {
	case oauthPath:
		r.call.Service, r.call.Operation, r.handle = OAuth2, "token", r.grantForKey
	case stsPath:
		r.call.Service, r.call.Operation, r.handle = STS, "token", r.exchangeWorkloadToken
	case r.cluster.impersonationPath():
		r.call.Service, r.call.Operation, r.handle = IAMCredentials, "generateAccessToken", r.impersonate
	}
}

func (c *Cluster) issueToken(federated bool) string {
	value := c.newSecret("fake-access-token")
	c.principal.tokens[value] = token{expires: c.now.Add(TokenLifetime), federated: federated}
	return value
}

func tokenReply(value string) map[string]any {
	return map[string]any{"access_token": value, "token_type": "Bearer", "expires_in": int(TokenLifetime.Seconds())}
}

func (r *request) grantForKey() (any, *apiError) {
	form, err := url.ParseQuery(string(r.body))
	if err != nil || form.Get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		return nil, newError(http.StatusBadRequest, "unsupported_grant_type", "Invalid grant_type")
	}
	claims, problem := r.cluster.verifyJWT(form.Get("assertion"))
	if problem != "" {
		return nil, invalidGrant(problem)
	}
	if claims.Scope == "" {
		return nil, newError(http.StatusBadRequest, "invalid_scope", "Invalid OAuth scope or ID token audience provided.")
	}
	return tokenReply(r.cluster.issueToken(false)), nil
}

func (r *request) exchangeWorkloadToken() (any, *apiError) {
	form, err := url.ParseQuery(string(r.body))
	switch {
	case err != nil || form.Get("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange":
		return nil, newError(http.StatusBadRequest, "unsupported_grant_type", "Invalid grant_type")
	case form.Get("audience") != workloadAudience:
		return nil, newError(http.StatusBadRequest, "invalid_target", "The audience names no workload identity provider.")
	case form.Get("subject_token") != r.cluster.principal.workloadToken:
		return nil, invalidGrant("The subject token is not valid, or has expired.")
	}
	reply := tokenReply(r.cluster.issueToken(true))
	reply["issued_token_type"] = "urn:ietf:params:oauth:token-type:access_token"
	return reply, nil
}

func (r *request) impersonate() (any, *apiError) {
	c := r.cluster
	if t := c.principal.tokens[r.bearer()]; !t.federated || !c.now.Before(t.expires) {
		return nil, unauthenticated()
	}
	var asked struct {
		Scope []string `json:"scope"`
	}
	if failure := r.decode(&asked); failure != nil {
		return nil, failure
	}
	if len(asked.Scope) == 0 {
		return nil, invalid("scope", "", "At least one scope is required")
	}
	return map[string]string{"accessToken": c.issueToken(false), "expireTime": c.now.Add(TokenLifetime).UTC().Format(time.RFC3339)}, nil
}

type jwtClaims struct {
	Issuer  string `json:"iss"`
	Subject string `json:"sub"`
	Scope   string `json:"scope"`
	Expires int64  `json:"exp"`
}

// verifyJWT checks that a key in force signed the token, and that it is still good.
func (c *Cluster) verifyJWT(jwt string) (claims jwtClaims, problem string) {
	var header struct {
		KeyID string `json:"kid"`
	}
	parts := strings.Split(jwt, ".")
	switch {
	case len(parts) != 3 || !decodeSegment(parts[0], &header) || !decodeSegment(parts[1], &claims):
		return claims, "Invalid JWT: the token is malformed."
	case claims.Issuer != c.principal.email:
		return claims, "Invalid grant: account not found"
	case !c.principal.keys[header.KeyID] || !isSigned(parts[0]+"."+parts[1], parts[2]):
		return claims, "Invalid JWT Signature."
	case c.now.Unix() >= claims.Expires:
		return claims, "Invalid JWT: the token has expired."
	}
	return claims, ""
}

func decodeSegment(segment string, into any) bool {
	decoded, err := base64.RawURLEncoding.DecodeString(segment)
	return err == nil && json.Unmarshal(decoded, into) == nil
}

func isSigned(content, signature string) bool {
	publicKey, _ := signingKey()
	digest := sha256.Sum256([]byte(content))
	decoded, err := base64.RawURLEncoding.DecodeString(signature)
	return err == nil && rsa.VerifyPKCS1v15(publicKey, crypto.SHA256, digest[:], decoded) == nil
}
