package awssim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// OldOperatorActions are the permissions of cloud-ingress-operator, and so all that a migrated cluster has at first.
var OldOperatorActions = []string{
	"ec2:DescribeInstances",
	"ec2:DescribeRouteTables",
	"ec2:DescribeSubnets",
	"elasticloadbalancing:AddTags",
	"elasticloadbalancing:CreateListener",
	"elasticloadbalancing:CreateLoadBalancer",
	"elasticloadbalancing:DeleteLoadBalancer",
	"elasticloadbalancing:DescribeLoadBalancers",
	"elasticloadbalancing:DescribeTags",
	"elasticloadbalancing:DescribeTargetGroups",
	"route53:ChangeResourceRecordSets",
	"route53:ListHostedZonesByName",
	"route53:ListResourceRecordSets",
}

// Principal is an IAM user or role. It starts with every permission.
type Principal struct {
	account *Account
	owner   string
	arn     string
	allowed []string
	used    map[string]bool
	// trusted may assume this role, and so may the bearer of webToken.
	trusted  *Principal
	webToken string
}

// Key is an access key.
type Key struct{ ID, Secret string }

// SecretData is the key as the data of the server's credentials Secret.
func (k Key) SecretData() map[string][]byte {
	return map[string][]byte{
		"aws_access_key_id":     []byte(k.ID),
		"aws_secret_access_key": []byte(k.Secret),
		"credentials":           fmt.Appendf(nil, "[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n", k.ID, k.Secret),
	}
}

// accessKey is what AWS knows of a key. Only a session's key has a token and an expiry.
type accessKey struct {
	owner   *Principal
	token   string
	expires time.Time
}

func (a *Account) newPrincipal(partition, owner, path string) *Principal {
	arn := fmt.Sprintf("arn:%s:iam::%s:%s", partition, owner, path)
	p := &Principal{account: a, owner: owner, arn: arn, allowed: []string{"*"}, used: map[string]bool{}}
	if strings.HasPrefix(path, "role/") {
		a.roles[arn] = p
	}
	return p
}

// ARN names the principal.
func (p *Principal) ARN() string { return p.arn }

// Allow replaces the principal's permissions. An action may end in "*".
func (p *Principal) Allow(actions ...string) {
	p.account.mu.Lock()
	defer p.account.mu.Unlock()
	p.allowed = slices.Clone(actions)
}

// Used lists, in order, the actions that the principal has asked for and been granted.
func (p *Principal) Used() []string {
	p.account.mu.Lock()
	defer p.account.mu.Unlock()
	return slices.Sorted(maps.Keys(p.used))
}

// RevokeKeys ends every key and session of the principal.
func (p *Principal) RevokeKeys() {
	p.account.mu.Lock()
	defer p.account.mu.Unlock()
	maps.DeleteFunc(p.account.keys, func(_ string, key accessKey) bool { return key.owner == p })
}

// NewKey issues another key. To rotate, call RevokeKeys first.
func (p *Principal) NewKey() Key {
	p.account.mu.Lock()
	defer p.account.mu.Unlock()
	return p.account.issue(accessKey{owner: p})
}

// TrustWebToken sets the one web identity token for which STS hands out this role.
func (p *Principal) TrustWebToken(token string) {
	p.account.mu.Lock()
	defer p.account.mu.Unlock()
	p.webToken = token
}

func (a *Account) issue(key accessKey) Key {
	id := a.newID()
	issued := Key{ID: "FAKE" + strings.ToUpper(id), Secret: "fake-secret-" + id}
	a.keys[issued.ID] = key
	return issued
}

func (r *request) authenticate() *apiError {
	key, known := r.account.keys[r.keyID]
	known = known && key.token == r.sessionToken
	expired := !key.expires.IsZero() && !r.now.Before(key.expires)
	switch {
	case r.keyID == "":
		return forbidden("MissingAuthenticationToken", "Request is missing Authentication Token")
	case !known && r.service == EC2:
		return badRequest("AuthFailure", "AWS was not able to validate the provided access credentials").withStatus(http.StatusUnauthorized)
	case !known:
		return forbidden("InvalidClientTokenId", "The security token included in the request is invalid.")
	case expired && r.service == EC2:
		return badRequest("RequestExpired", "Request has expired.")
	case expired:
		return forbidden("ExpiredToken", "The security token included in the request is expired")
	}
	r.caller = key.owner
	return nil
}

func (r *request) authorize(operation string) *apiError {
	action := r.service + ":" + operation
	for _, pattern := range r.caller.allowed {
		if matchesGlob(pattern, action) {
			r.caller.used[action] = true
			return nil
		}
	}
	return r.denied(operation)
}

func (r *request) denied(operation string) *apiError {
	who := "anonymous"
	if r.caller != nil {
		who = r.caller.arn
	}
	message := fmt.Sprintf("User: %s is not authorized to perform: %s:%s because no identity-based policy allows the %[2]s:%[3]s action",
		who, r.service, operation)
	if r.service == EC2 {
		return forbidden("UnauthorizedOperation", "You are not authorized to perform this operation. "+message)
	}
	return forbidden("AccessDenied", message)
}

func forbidden(code, message string) *apiError {
	return &apiError{status: http.StatusForbidden, code: code, message: message}
}

// matchesGlob lets each "*" stand for any run of characters.
func matchesGlob(pattern, value string) bool {
	head, tail, wild := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(value, head)
	if !ok || !wild {
		return ok && rest == ""
	}
	for i := range len(rest) + 1 {
		if matchesGlob(tail, rest[i:]) {
			return true
		}
	}
	return false
}
