package sim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"
)

// ErrConnectionLost is what a client sees when its reply is lost.
var ErrConnectionLost error = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}

// Transport hands every request, whatever its host, to the handler on the caller's
// goroutine. It uses no socket, so it works inside testing/synctest. The handler must
// return once the request's context ends, and drops the connection by panicking
// with http.ErrAbortHandler. Replies are not streamed.
func Transport(handler http.Handler) http.RoundTripper { return transport{handler} }

type transport struct{ handler http.Handler }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	incoming, err := asReceived(req)
	if err != nil {
		return nil, err
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	aborted := t.serve(recorder, incoming)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	if aborted {
		return nil, ErrConnectionLost
	}
	reply := recorder.Result()
	reply.Request = req
	return reply, nil
}

// asReceived consumes a client's request and returns it as a server would see it.
func asReceived(req *http.Request) (*http.Request, error) {
	incoming := req.Clone(req.Context())
	incoming.RequestURI, incoming.Body = req.URL.RequestURI(), http.NoBody
	if incoming.Host == "" {
		incoming.Host = req.URL.Host
	}
	if req.Body == nil {
		return incoming, nil
	}
	body, err := io.ReadAll(req.Body)
	if err := errors.Join(err, req.Body.Close()); err != nil {
		return nil, fmt.Errorf("reading the request body: %w", err)
	}
	incoming.Body, incoming.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return incoming, nil
}

func (t transport) serve(w http.ResponseWriter, req *http.Request) (aborted bool) {
	defer func() {
		cause := recover()
		if err, ok := cause.(error); ok && errors.Is(err, http.ErrAbortHandler) {
			aborted = true
		} else if cause != nil {
			panic(cause)
		}
	}()
	t.handler.ServeHTTP(w, req)
	return false
}
