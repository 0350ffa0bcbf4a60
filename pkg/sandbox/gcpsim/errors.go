package gcpsim

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

type apiError struct {
	status          int
	reason, message string
}

func newError(status int, reason, format string, args ...any) *apiError {
	return &apiError{status, reason, fmt.Sprintf(format, args...)}
}

func notFound(at ref) *apiError {
	return newError(http.StatusNotFound, "notFound", "The resource '%s' was not found", at)
}

func alreadyExists(at ref) *apiError {
	return newError(http.StatusConflict, "alreadyExists", "The resource '%s' already exists", at)
}

func invalid(field, value, why string) *apiError {
	return newError(http.StatusBadRequest, "invalid", "Invalid value for field '%s': '%s'. %s.", field, value, why)
}

func denied(permission, subject string) *apiError {
	return newError(http.StatusForbidden, "forbidden", "Required '%s' permission for '%s'", permission, subject)
}

func invalidGrant(why string) *apiError {
	return &apiError{http.StatusBadRequest, "invalid_grant", why}
}

// document is the error in OAuth's form or in that of Google's APIs.
func (e *apiError) document(service string) []byte {
	if service == OAuth2 || service == STS {
		return mustMarshal(map[string]string{"error": e.reason, "error_description": e.message})
	}
	detail := map[string]string{"reason": e.reason, "domain": "global", "message": e.message}
	if e.reason == "rateLimitExceeded" {
		detail["domain"] = "usageLimits"
	}
	return mustMarshal(map[string]any{"error": map[string]any{"code": e.status, "message": e.message, "errors": []any{detail}}})
}

var capital = regexp.MustCompile(`[A-Z]`)

// operationCode is the reason as a failed operation spells it.
func (e *apiError) operationCode() string {
	switch e.reason {
	case "notFound":
		return "RESOURCE_NOT_FOUND"
	case "alreadyExists":
		return "RESOURCE_ALREADY_EXISTS"
	case "invalid":
		return "INVALID_FIELD_VALUE"
	}
	if e.reason == strings.ToUpper(e.reason) {
		return e.reason
	}
	return strings.ToUpper(capital.ReplaceAllString(e.reason, "_$0"))
}
