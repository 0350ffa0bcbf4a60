package awssim

import (
	"fmt"
	"strings"
	"time"
)

var stsOperations = map[string]operation{
	"AssumeRole":                assumeRole,
	"AssumeRoleWithWebIdentity": assumeRoleWithWebIdentity,
}

func assumeRole(r *request) ([]node, *apiError) {
	role := r.account.roles[r.Get("RoleArn")]
	if role == nil || role.trusted != r.caller {
		return nil, forbidden("AccessDenied",
			fmt.Sprintf("User: %s is not authorized to perform: sts:AssumeRole on resource: %s", r.caller.arn, r.Get("RoleArn")))
	}
	return r.startSession(role)
}

func assumeRoleWithWebIdentity(r *request) ([]node, *apiError) {
	role := r.account.roles[r.Get("RoleArn")]
	if role == nil || role.webToken == "" {
		return nil, forbidden("AccessDenied", "Not authorized to perform sts:AssumeRoleWithWebIdentity")
	}
	if r.Get("WebIdentityToken") != role.webToken {
		return nil, badRequest("InvalidIdentityToken", "The web identity token could not be validated.")
	}
	return r.startSession(role)
}

func (r *request) startSession(role *Principal) ([]node, *apiError) {
	seconds, ok := r.within("DurationSeconds", 3600, 900, 43200)
	if !ok {
		return nil, invalid("DurationSeconds must be between 900 and 43200")
	}
	session := accessKey{owner: role, token: "fake-session-" + r.account.newID(), expires: r.now.Add(time.Duration(seconds) * time.Second)}
	key := r.account.issue(session)
	sessionARN := strings.NewReplacer(":iam:", ":sts:", ":role/", ":assumed-role/").Replace(role.arn)
	return []node{
		element("Credentials", text("AccessKeyId", key.ID), text("SecretAccessKey", key.Secret),
			text("SessionToken", session.token), timestamp("Expiration", session.expires)),
		element("AssumedRoleUser", text("AssumedRoleId", key.ID+":"+r.Get("RoleSessionName")),
			text("Arn", sessionARN+"/"+r.Get("RoleSessionName"))),
	}, nil
}
