package aws

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

// The prefixes of IAM actions, by which operations are named.
const (
	elbAction = "elasticloadbalancing:"
	dnsAction = "route53:"
	ec2Action = "ec2:"
)

var (
	deniedCodes          = []string{"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}
	unauthenticatedCodes = []string{
		"InvalidClientTokenId", "AuthFailure", "SignatureDoesNotMatch", "ExpiredToken",
		"ExpiredTokenException", "InvalidIdentityToken", "UnrecognizedClientException",
	}
	notFoundCodes = []string{"LoadBalancerNotFound", "TargetGroupNotFound", "NoSuchHostedZone"}

	webToken = regexp.MustCompile(`eyJ[\w.-]+`)

	fixes = map[string]string{
		"TooManyLoadBalancers":               "delete unused load balancers in this region, or raise the quota",
		"OperationNotPermitted":              "if the load balancer has deletion protection, turn it off",
		"SecurityGroupLimitExceeded":         "delete unused security groups in this region, or raise the quota",
		"RulesPerSecurityGroupLimitExceeded": "shorten the allow-list, or raise the quota",
		"NoSuchHostedZone":                   "correct the zone in dnses.config.openshift.io/cluster",
	}
)

// call makes one SDK call. Action is the IAM action that it needs.
func call[In, Out, Options any](
	ctx context.Context, action string, method func(context.Context, In, ...func(*Options)) (Out, error), input In,
) (Out, error) {
	return cloud.Call(ctx, action, func(err error) *cloud.Error {
		return classify(action, err)
	}, func(ctx context.Context) (Out, error) {
		return method(ctx, input)
	})
}

func classify(action string, err error) *cloud.Error {
	if noToken, ok := errors.AsType[*cloud.Error](err); ok {
		return noToken
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return &cloud.Error{
			Fault:   cloud.Unauthenticated,
			Message: unreadable.Error(),
			Fix:     "mount the token file that the Secret " + SecretName + " names",
		}
	}
	reply, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return cloud.Unanswered(err)
	}
	code := reply.ErrorCode()
	failure := &cloud.Error{Fault: cloud.Refused, Code: code, Message: reply.ErrorMessage(), Fix: fixes[code]}
	if batch, ok := errors.AsType[*r53types.InvalidChangeBatch](err); ok && len(batch.Messages) > 0 {
		failure.Message = strings.Join(batch.Messages, "; ")
	}
	status := 0
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		failure.RequestID, status = response.ServiceRequestID(), response.HTTPStatusCode()
	}
	_, throttled := retry.DefaultThrottleErrorCodes[failure.Code]
	switch {
	case throttled || status == http.StatusTooManyRequests:
		failure.Fault = cloud.Throttled
	case status >= http.StatusInternalServerError:
		failure.Fault = cloud.Transient
	case fromSTS(err):
		// This is no verdict on the call itself, which was never made.
		failure.Fault, failure.Fix = cloud.Unauthenticated, "check that the role exists and trusts these credentials"
	case slices.Contains(unauthenticatedCodes, failure.Code):
		failure.Fault, failure.Fix = cloud.Unauthenticated, "put working credentials in the Secret "+SecretName
	case slices.Contains(deniedCodes, failure.Code):
		failure.Fault, failure.Fix = cloud.Denied, "grant the permission "+missingAction(action, failure.Message)
	case slices.Contains(notFoundCodes, failure.Code):
		failure.Fault = cloud.NotFound
	}
	if failure.Fault == cloud.Unauthenticated {
		// A signature mismatch goes on to quote the request, session token and all.
		firstLine, _, _ := strings.Cut(failure.Message, "\n")
		failure.Message = webToken.ReplaceAllString(firstLine, "<token>")
	}
	return failure
}

// missingAction prefers the action that AWS names: creating with tags needs AddTags too.
func missingAction(action, message string) string {
	_, named, _ := strings.Cut(message, "perform: ")
	if words := strings.Fields(named); len(words) > 0 {
		return words[0]
	}
	return action
}

func fromSTS(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if operation, ok := err.(*smithy.OperationError); ok && operation.ServiceID == "STS" { //nolint:errorlint // The outer operation would hide it.
			return true
		}
	}
	return false
}
