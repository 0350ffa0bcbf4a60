package commit

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// ReasonBadGateway is the reason of a 502: the cloud or the cluster refused or failed a step.
const ReasonBadGateway metav1.StatusReason = "BadGateway"

const (
	retryAfterSeconds = 5
	// maxMessageLength is far above any message of ours. The library's can quote a whole request.
	maxMessageLength = 16 << 10
)

// forbidden is our own 403, as opposed to one that the host gave us.
type forbidden struct{ *apierrors.StatusError }

// forbid returns a 403 with a cause that clients can test for.
func (w *Write) forbid(cause metav1.CauseType, format string, args ...any) error {
	owner := w.owner()
	reply := apierrors.NewForbidden(v1alpha1.Resource(owner.Resource), owner.Name, fmt.Errorf(format, args...))
	return forbidden{withCause(reply, cause)}
}

// toStatus picks the reply to a failed write. It is never 409 or 422, whatever
// the host told us, because Hive answers those by deleting the object.
func toStatus(err error) error {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[forbidden](err); ok {
		return own.StatusError
	}
	if errors.Is(err, publish.ErrOutcomeUnknown) {
		message := err.Error() + ". Read the object to see which way it went; repair brings the cluster to what it says"
		return withCause(status(http.StatusGatewayTimeout, metav1.StatusReasonTimeout, message), v1alpha1.CauseOutcomeUnknown)
	}
	message, cause := err.Error(), v1alpha1.CauseNothingChanged
	if undone, ok := errors.AsType[*publish.Undone](err); !ok {
		message += ". " + v1alpha1.NothingChanged
	} else if len(undone.Left) > 0 || undone.Unanswered {
		cause = v1alpha1.CauseUndoUnfinished
	}
	reply := withCause(statusFor(err, message), cause)
	if refusal, ok := errors.AsType[*publish.Refusal](err); ok && refusal.Cause != "" {
		return withCause(reply, refusal.Cause)
	}
	return reply
}

// statusFor picks the code of a write that was not stored.
func statusFor(err error, message string) *apierrors.StatusError {
	_, refused := errors.AsType[*publish.Refusal](err)
	_, failed := errors.AsType[*publish.StepError](err)
	throttled := errors.Is(err, publish.ErrThrottled) || apierrors.IsTooManyRequests(err)
	switch {
	case errors.Is(err, publish.ErrBusy), throttled:
		return apierrors.NewTooManyRequests(message+"; try again shortly", retryAfterSeconds)
	case refused, failed && apierrors.IsInvalid(err):
		return apierrors.NewBadRequest(message)
	case failed && !errors.Is(err, publish.ErrLockLost):
		return status(http.StatusBadGateway, ReasonBadGateway, message)
	}
	return apierrors.NewServiceUnavailable(message)
}

// postponeRetry has the client of a 429 stay away for at least that long.
func postponeRetry(err error, wait time.Duration) {
	reply, ok := errors.AsType[*apierrors.StatusError](err)
	if ok && apierrors.IsTooManyRequests(reply) && reply.ErrStatus.Details != nil {
		details := reply.ErrStatus.Details
		details.RetryAfterSeconds = max(details.RetryAfterSeconds, int32(math.Ceil(wait.Seconds())))
	}
}

func status(code int32, reason metav1.StatusReason, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

// withCause also makes the message one printable line, since it may quote names and reasons.
func withCause(reply *apierrors.StatusError, cause metav1.CauseType) *apierrors.StatusError {
	reply.ErrStatus.Message = normalize.Line(reply.ErrStatus.Message)
	if reply.ErrStatus.Details == nil {
		reply.ErrStatus.Details = &metav1.StatusDetails{}
	}
	reply.ErrStatus.Details.Causes = append(reply.ErrStatus.Details.Causes, metav1.StatusCause{Type: cause})
	return reply
}

// invalidAsBadRequest turns the 422 of an update into a 400, with the same field paths.
func invalidAsBadRequest(err error) error {
	invalid, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return apierrors.NewBadRequest(err.Error())
	}
	reply := invalid.ErrStatus
	reply.Code, reply.Reason = http.StatusBadRequest, metav1.StatusReasonBadRequest
	// A patch that does not decode is quoted whole, which buries the cause.
	if details := reply.Details; details != nil && len(details.Causes) == 1 && details.Causes[0].Field == "patch" {
		if end := strings.LastIndex(reply.Message, `": `); end >= 0 {
			reply.Message, reply.Details = "the patch is invalid: "+reply.Message[end+len(`": `):], nil
		}
	}
	return &apierrors.StatusError{ErrStatus: reply}
}

// truncated cuts an overlong error short, and keeps its code.
func truncated(err error) error {
	if err == nil || len(err.Error()) <= maxMessageLength {
		return err
	}
	long, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return errors.New(normalize.Truncate(err.Error(), maxMessageLength))
	}
	reply := long.ErrStatus.DeepCopy()
	reply.Message = normalize.Truncate(reply.Message, maxMessageLength)
	if details := reply.Details; details != nil {
		const maxCauses, maxPartLength = 100, 1 << 10
		details.Name = normalize.Truncate(details.Name, maxPartLength)
		details.Causes = details.Causes[:min(len(details.Causes), maxCauses)]
		for i, cause := range details.Causes {
			details.Causes[i].Field = normalize.Truncate(cause.Field, maxPartLength)
			details.Causes[i].Message = normalize.Truncate(cause.Message, maxPartLength)
		}
	}
	return &apierrors.StatusError{ErrStatus: *reply}
}

func codeOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	if reply, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(reply.ErrStatus.Code)
	}
	// The generic store's own errors arise only when another write came first.
	return http.StatusConflict
}
